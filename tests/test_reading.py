"""Every form of a file gives the same texts and labels as the clean one."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from causalconcept import InputError
from causalconcept.cli.arguments import build_parser
from causalconcept.reading import limits
from causalconcept.reading.labels import match_labels
from causalconcept.reading.rows import read_texts
from causalconcept.reading.sources import ReadOptions, read_dataset

TEXTS = ['Café, "très" bon; €5', "two\nlines", "NA", "null", "007", "", "=1+1", "a\ttab | here"]
NAMES = ["negative", "positive"]
LABELS = [NAMES[row % 2] for row in range(len(TEXTS))]
GRID = [["text", "label"], *map(list, zip(TEXTS, LABELS, strict=True))]
FRAME = pd.DataFrame(GRID[1:], columns=GRID[0])


def delimited(grid=GRID, encoding="utf-8", **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(grid)
    return file.getvalue().encode(encoding)


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for grid in sheets:
        sheet = book.create_sheet()
        for row in grid:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return file.getvalue()


def read(folder, name, content, **choice):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dataset(str(folder / name), ReadOptions(**choice))


TITLED = [["Reviews"], ["Exported on", "Monday"], [], *GRID]
FORMS = {
    "clean.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "bom.csv": delimited(encoding="utf-8-sig"),
    "utf16.csv": delimited(encoding="utf-16"),
    "unicode.txt": delimited(encoding="utf-16", delimiter="\t"),
    "windows.CSV": delimited(encoding="cp1252", delimiter=";"),
    "crlf.csv": delimited().replace(b"\n", b"\r\n"),
    "blank.csv": delimited([[], *GRID[:3], [], ["", ""], *GRID[3:], []]),
    "title.csv": delimited(TITLED),
    "hint.csv": b"sep=;\n" + delimited(delimiter=";"),
    "headers.csv": delimited([[" Review_Text ", "LABEL "], *GRID[1:]]),
    "numbers.csv": delimited([GRID[0], *([text, f"{n % 2}.0"] for n, text in enumerate(TEXTS))]),
    "index.csv": FRAME.to_csv(),
    "joined.csv": delimited([*GRID[:4], GRID[0], *GRID[4:]]),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json": FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n"),
    "utf16.json": FRAME.to_json(orient="records", force_ascii=False).encode("utf-16"),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{
        f"{form}.json": FRAME.to_json(orient=form)
        for form in ("columns", "split", "table", "index")
    },
    "packed.CSV.gz": gzip.compress(delimited(encoding="utf-16")),
    "packed.tsv.bz2": bz2.compress(delimited(delimiter="\t")),
    "packed.jsonl.xz": lzma.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "packed.zip": zipped(reviews=delimited()),
    "joined-boms.csv": delimited(GRID[:4], "utf-8-sig")
    + delimited(GRID[:1] + GRID[4:], "utf-8-sig"),
    "fence.csv": b"```csv\n" + delimited() + b"```\n",
    "fence.json": f"~~~\n{FRAME.to_json(orient='records', indent=1)}\n~~~",
    "bars.csv": delimited(delimiter="|"),
    "clean.parquet": FRAME.replace("", None).to_parquet(),
    "clean.xlsx": workbook(GRID),
    "second.xlsx": workbook([["Notes"], ["See the next sheet"]], TITLED),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_reads_as_the_clean_file(tmp_path, name):
    data = read(tmp_path, name, FORMS[name])
    assert (data.texts, match_labels(data.labels, NAMES, False)) == (TEXTS, LABELS)


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", "one, two\r\n\r\n007\n很好\u2028吃 😀", ["one, two", "007", "很好\u2028吃 😀"]),
        ("a.csv", "My file\ntext\nyes, good\nno, bad\n", ["yes, good", "no, bad"]),
        ("a.csv", 'opinion\n"yes, good"\nbad\n', ["yes, good", "bad"]),
        ("a.tsv", 'text\tid\n"open\t1\nstill open\t2\n', ['"open', "still open"]),
        ("a.tsv", 'text\tid\n"Good" film\t1\n', ['"Good" film']),
        ("a.csv", "id;what they said\n1;it was very good\n", ["it was very good"]),
        ("a.csv", "text\n" + "x" * 200_000, ["x" * 200_000]),
        ("a.csv", "id,type,message\n1,text,cold soup\n2,image,hot\n", ["cold soup", "hot"]),
        ("a.csv", "kind,said,label\nreview,it was cold,bad\n", ["it was cold"]),
        ("a.csv", 'text\nfirst\n""\n \nthird\n', ["first", "", "third"]),
        ("a.txt", "Café 很好\nbad ".encode() + b"\xe2\x80", ["Café 很好", "bad \ufffd"]),
        ("a.xlsx", workbook([["Column", "Description"], ["text", "its words"]], GRID), TEXTS),
        ("a.csv", "text,id\nfixed width\0,1\n" + "no,2\n" * 50, ["fixed width\0", *["no"] * 50]),
        ("a.json", '["one", 1.50, null]', ["one", "1.50", ""]),
        ("a.xlsx", workbook([["text"], [42]]), ["42"]),
    ],
    ids=lambda value: str(value)[:12],
)
@pytest.mark.filterwarnings("ignore:1 damaged")
def test_unusual_files_keep_their_texts(tmp_path, name, content, texts):
    assert read(tmp_path, name, content).texts == texts


def test_no_labels_leaves_a_label_column_unread(tmp_path):
    data = read(tmp_path, "a.csv", delimited(), no_labels=True)
    assert (data.texts, data.labels, data.label_column) == (TEXTS, None, None)
    assert data.summary.endswith("no labels")


@pytest.mark.parametrize("other", ["--label-column=gold", "--label-map=1=good"])
def test_no_labels_excludes_the_other_label_options(capsys, other):
    command = ["repair", "model", "a.csv", "--cue=very", "--out=out", "--no-labels"]
    assert build_parser().parse_args(command).no_labels
    with pytest.raises(SystemExit):
        build_parser().parse_args([*command, other])
    assert "--no-labels cannot be used with" in capsys.readouterr().err


def test_columns_can_be_named_in_any_case(tmp_path):
    choice = {"text_column": "q", "pair_column": "the answer", "label_column": "gold"}
    data = read(tmp_path, "a.csv", "Q,The_Answer,Gold\nwhy,because,1\n", **choice)
    assert (data.texts, data.labels) == ([("why", "because")], ["1"])


@pytest.mark.parametrize(
    ("name", "content", "choice", "message"),
    [
        ("a.csv", "title,body\nso very good,it was very good\n", {}, "'title' or 'body'"),
        ("a.csv", "a,b\n1,2\n", {"text_column": "c"}, "no column 'c'; choose from 'a' or 'b'"),
        ("a.csv", "text,Text \nx,y\n", {"text_column": "TEXT"}, "2 columns called"),
        ("a.csv", 'text,label\ngood,1\n"open, shut,0\nmore,1\n', {}, "line 3"),
        ("a.csv", "text,label\nfine,1\nok,1\nyes, good,1\n", {}, "Line 4 .* more cells"),
        ("a.csv", "id,label\n1,good\n", {}, "no texts in 'id' or 'label'"),
        ("a.csv", "", {}, "has no texts"),
        ("a.csv", workbook(GRID), {}, "not a text file"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, "Line 3 .* not valid JSON"),
        ("a.json", '[{"text": ["a"]}]', {}, "nested value"),
        ("a.parquet", FORMS["clean.parquet"][:-9], {}, "not a whole .parquet"),
        ("a.xlsx", "text\n", {}, "not a whole .xlsx"),
        ("a.csv.gz", FORMS["packed.CSV.gz"][:-9], {}, "not a whole .gz"),
        ("a.zip", zipped(a="text", b="text"), {}, "holds 2 files"),
        ("a.csv", "```\ntext\na\n```\n```\ntext\nb\n```", {}, "several Markdown code"),
        ("a.csv", "text,label\na,1\n", {"header_row": 9}, "No row starts at line 9"),
        ("a.csv", "id,text\n1,yes, good\n2,no, bad\n", {}, "Line 2 .* more cells"),
        ("a.csv", "3,Oil is up again,It rose by a third\n" * 2, {}, "'2' or '3'.*--text-column"),
        (
            "a.csv",
            "Slow start,the cast is good\nToo long,a weak script",
            {},
            "Line 1 .*--header-row",
        ),
        ("a.csv", "Slow start,a good cast\nToo long,weak", {"header_row": 0}, "--delimiter none"),
        ("a.pdf", "text\n", {}, "no known format"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_cannot_be_read_names_its_fault(tmp_path, name, content, choice, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content, **choice)


@pytest.mark.parametrize(
    "name", ["clean.csv", "lines.jsonl", "clean.parquet", "clean.xlsx", "packed.zip"]
)
def test_too_many_rows_or_bytes_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="over 3 rows"):
        read(tmp_path, name, FORMS[name])
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="GB; pass a sample"):
        read(tmp_path, name, FORMS[name])


def test_a_text_beyond_the_limit_is_refused():
    with pytest.raises(InputError, match="row 1 has over 1,000,000 characters"):
        read_texts(["short", "x" * 1_000_001])


def test_a_data_set_gives_its_test_split_and_its_names_for_the_labels(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    label = datasets.ClassLabel(names=NAMES[::-1])
    for split in ("train", "test"):
        rows = datasets.Dataset.from_dict({"text": [split, "other"], "label": [0, -1]})
        rows.cast_column("label", label).to_parquet(tmp_path / "set" / f"{split}.parquet")
    data = read_dataset(str(tmp_path / "set"), ReadOptions())
    assert data.texts == ["test", "other"]
    assert match_labels(data.labels, NAMES, False) == ["positive", None]
    assert read_dataset(str(tmp_path / "set"), ReadOptions(split="train")).texts[0] == "train"
    with pytest.raises(InputError, match="no split 'dev'; choose train or test"):
        read_dataset(str(tmp_path / "set"), ReadOptions(split="dev"))
    with pytest.raises(InputError, match="could not be loaded as a data set"):
        read_dataset("nobody/nothing", ReadOptions())
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(InputError, match=r"causalconcept\[hub\]"):
        read_dataset("nobody/nothing", ReadOptions())


@pytest.mark.parametrize(("name", "pack"), [("a.csv.gz", gzip.compress), ("a.zip", zipped)])
def test_a_small_archive_of_too_much_is_refused_before_it_is_decoded(
    tmp_path, monkeypatch, name, pack
):
    content = b"text\n" * 10**5
    packed = pack(a=content) if pack is zipped else pack(content)
    monkeypatch.setattr("chardet.detect_all", None)
    monkeypatch.setattr(limits, "MAX_LINES", 1000)
    with pytest.raises(InputError, match="over 1,000 lines"):
        read(tmp_path, name, packed)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2 * len(packed))
    with pytest.raises(InputError, match="GB; pass a sample"):
        read(tmp_path, name, packed)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "It’s a naïve “café”"),
        ("cp1250", "Obsługa była bardzo miła, a zupa świetna"),
        ("cp1251", "Обслуживание было очень медленным"),
        ("koi8-r", "Обслуживание было очень медленным"),
        ("cp866", "Обслуживание было очень медленным"),
        ("cp1253", "Η σούπα ήταν υπέροχη και ζεστή"),
        ("cp1254", "Çorba çok güzeldi, teşekkür ederiz"),
        ("cp1255", "המרק היה טעים מאוד והשירות מהיר"),
        ("cp1256", "كان الحساء لذيذا والخدمة سريعة"),
        ("cp1257", "Aptarnavimas buvo labai lėtas, o sriuba šalta ir neskanūs"),
        ("iso8859-2", "Obsługa była bardzo miła, a zupa świetna i gorąca"),
        ("iso8859-5", "Обслуживание было очень медленным"),
        ("koi8-u", "Їжа була дуже смачна і гаряча"),
        ("cp850", "Le café était très bon à côté"),
        ("iso2022_jp", "スープはとても美味しかったです"),
        ("cp874", "อาหารอร่อยมากและบริการดี"),
        ("shift_jis", "スープはとても美味しかったです"),
        ("euc_jp", "スープはとても美味しかったです"),
        ("gbk", "汤很好喝，服务也很好"),
        ("big5", "湯很好喝，服務也很好"),
        ("euc_kr", "수프가 정말 맛있었어요"),
        ("mac_roman", "Le café était très bon"),
        ("utf-16-be", "汤很好喝"),
        ("utf-32", "Café 😀"),
        ("utf-8", "\x1b[31mé\x1b[0m"),
    ],
)
def test_the_encoding_is_found(tmp_path, encoding, text):
    content = delimited([["text", "label"], [text, 1], [f"{text}!", 0]], encoding)
    assert read(tmp_path, "a.csv", content).texts == [text, f"{text}!"]


def test_a_late_accent_is_found_and_shown_and_a_named_encoding_wins(tmp_path):
    content = ("text\n" + "The soup was cold\n" * 15_000 + "A nice café here\n").encode("cp1252")
    data = read(tmp_path, "a.csv", content)
    assert data.texts[-1] == "A nice café here"
    assert "15,001 rows in Windows-1252 (a guess that gives 'café'" in data.summary
    assert read(tmp_path, "a.csv", content, encoding="cp1251").texts[-1] == "A nice cafй here"
    with pytest.warns(UserWarning, match="1 damaged"):
        assert (
            read(tmp_path, "a.csv", content, encoding="utf-8").texts[-1] == "A nice caf\ufffd here"
        )


@pytest.mark.parametrize("text", ["It’s fine", "Суп был холодный", "汤很好喝"])
def test_utf8_with_a_damaged_byte_is_not_taken_for_another_encoding(tmp_path, text):
    content = f"text\n{text}\n{text}\ncaf".encode() + b"\xe9\n" + f"{text}\n".encode()
    with pytest.raises(InputError, match=r"UTF-8 with 1 damaged.*--encoding utf-8 or --encoding"):
        read(tmp_path, "a.csv", content)
    with pytest.warns(UserWarning, match="1 damaged"):
        data = read(tmp_path, "a.csv", content, encoding="utf-8")
    assert data.texts == [text, text, "caf\ufffd", text]


def test_a_folder_from_save_to_disk_gives_its_texts_and_its_labels(tmp_path):
    import datasets

    rows = datasets.Dataset.from_dict({"text": ["fine", "awful"], "label": [0, 1]})
    rows = rows.cast_column("label", datasets.ClassLabel(names=["pos", "neg"]))
    rows.with_format("numpy").save_to_disk(tmp_path / "one")
    datasets.DatasetDict(train=rows.select([1]), test=rows).save_to_disk(tmp_path / "several")
    for folder in ("one", "several"):
        data = read_dataset(str(tmp_path / folder), ReadOptions())
        assert data.texts == ["fine", "awful"]
        assert match_labels(data.labels, NAMES, False) == ["positive", "negative"]
    assert read_dataset(str(tmp_path / "several"), ReadOptions(split="train")).texts == ["awful"]


def test_each_file_in_a_classs_folder_is_one_text(tmp_path):
    files = {
        "test/neg/1.txt": b"Cold\r\n\r\nand late\r\n",
        "test/neg/.DS_Store": b"\0\1",
        "test/pos/2": "Très bon".encode("utf-16"),
        "test/urls.txt": b"not a review",
        "train/pos/3.txt": b"Fine",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    for folder in (tmp_path, tmp_path / "test"):
        data = read_dataset(str(folder), ReadOptions())
        assert (data.texts, data.labels) == (["Cold\n\nand late", "Très bon"], ["neg", "pos"])
    assert read_dataset(str(tmp_path), ReadOptions(split="train")).texts == ["Fine"]
    assert "from the split 'test' and not 'train', skipping 'urls.txt'" in (
        read_dataset(str(tmp_path), ReadOptions()).summary
    )


@pytest.mark.parametrize("other", ["pos/4.md", "pos/more/4.txt"])
def test_a_text_that_a_classs_folder_would_leave_out_is_refused(tmp_path, other):
    for name in ("dev/1.txt", "pos/__2.txt", "pos/Thumbs.db", other):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    with pytest.raises(InputError, match=r"pos/(4\.md|more) is in a class's folder"):
        read_dataset(str(tmp_path), ReadOptions())
    (tmp_path / other).rename(tmp_path / "pos/4.txt")
    if "more" in other:
        (tmp_path / "pos/more").rmdir()
    assert read_dataset(str(tmp_path), ReadOptions()).labels == ["dev", "pos", "pos"]
