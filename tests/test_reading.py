"""Every form of a file gives the same texts and labels as the clean one."""

import csv
import io
import json
import sys

import openpyxl
import pandas as pd
import pytest

from causalconcept import InputError
from causalconcept.reading import grids, records
from causalconcept.reading.labels import NamedNumber, match_labels
from causalconcept.reading.rows import read_texts
from causalconcept.reading.sources import Choice, read_dataset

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


def read(folder, name, content, **choice):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dataset(str(folder / name), Choice(**choice))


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
        ("a.tsv", 'text\tid\n"open\t1\nshut"\t2\n', ['"open', 'shut"']),
        ("a.tsv", 'text\tid\n"Good" film\t1\n', ['"Good" film']),
        ("a.csv", "id;what they said\n1;it was very good\n", ["it was very good"]),
        ("a.csv", "text\n" + "x" * 200_000, ["x" * 200_000]),
        ("a.csv", "id,type,message\n1,text,cold soup\n2,image,hot\n", ["cold soup", "hot"]),
        ("a.csv", "kind,said,label\nreview,it was cold,bad\n", ["it was cold"]),
        ("a.csv", 'text\nfirst\n""\n \nthird\n', ["first", "", "third"]),
        ("a.txt", "Café 很好\nbad ".encode() + b"\xe2\x80", ["Café 很好", "bad \ufffd"]),
        ("a.xlsx", workbook([["Column", "Description"], ["text", "its words"]], GRID), TEXTS),
        ("a.json", '["one", 1.50, null]', ["one", "1.50", ""]),
        ("a.xlsx", workbook([["text"], [42]]), ["42"]),
    ],
    ids=lambda value: str(value)[:12],
)
@pytest.mark.filterwarnings("ignore:1 damaged")
def test_unusual_files_keep_their_texts(tmp_path, name, content, texts):
    assert read(tmp_path, name, content).texts == texts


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
        ("a.csv", "It was very good.,1\nIt was very bad.,0\n", {}, "not a header"),
        ("a.csv", 'text,label\ngood,1\n"open,0\nmore,1\n', {}, "line 3"),
        ("a.csv", "text,label\nfine,1\nok,1\nyes, good,1\n", {}, "Line 4 .* more cells"),
        ("a.csv", "id,label\n1,good\n", {}, "no texts in 'id' or 'label'"),
        ("a.csv", "The soup was cold,0\nWe all loved it,1\n", {}, "not a header"),
        ("a.csv", "", {}, "has no texts"),
        ("a.csv", workbook(GRID), {}, "not a text file"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', {}, "Line 3 .* not valid JSON"),
        ("a.json", '[{"text": ["a"]}]', {}, "nested value"),
        ("a.parquet", FORMS["clean.parquet"][:-9], {}, "not a whole .parquet"),
        ("a.xlsx", "text\n", {}, "not a whole .xlsx"),
        ("a.pdf", "text\n", {}, "no known format"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_cannot_be_read_names_its_fault(tmp_path, name, content, choice, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content, **choice)


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl", "clean.parquet", "clean.xlsx"])
def test_too_many_rows_or_bytes_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(records, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="over 3 rows"):
        read(tmp_path, name, FORMS[name])
    monkeypatch.setattr(grids, "MAX_FILE_BYTES", 10)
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
    data = read_dataset(str(tmp_path / "set"), Choice())
    assert data.texts == ["test", "other"]
    assert match_labels(data.labels, NAMES, False) == ["positive", None]
    assert read_dataset(str(tmp_path / "set"), Choice(split="train")).texts[0] == "train"
    with pytest.raises(InputError, match="no split 'dev'; choose train or test"):
        read_dataset(str(tmp_path / "set"), Choice(split="dev"))
    with pytest.raises(InputError, match="could not be loaded as a data set"):
        read_dataset("nobody/nothing", Choice())
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(InputError, match=r"causalconcept\[hub\]"):
        read_dataset("nobody/nothing", Choice())


def test_labels_are_names_or_numbers():
    given = [" \uff30ositive.", 0, 1.0, "1,0", True, "", float("nan"), NamedNumber(1, "neg", 2)]
    wanted = ["positive", "negative", *["positive"] * 3, None, None, "negative"]
    assert match_labels(given, NAMES, False) == wanted
    assert match_labels([1, "3"], ["1", "2", "3"], False) == ["1", "3"]
    several = ["c; a", [1, 0, 1], "['a', 'c']", [0, 2], ""]
    assert match_labels(several, "abc", True) == [["a", "c"]] * 4 + [[]]
    assert match_labels([None], "abc", True) == [None]
    assert match_labels([NamedNumber(1, "good", 2)], NAMES, False) == ["positive"]
    with pytest.raises(InputError, match="'good' of row 0"):
        match_labels([NamedNumber(1, "good", 2)], ["negative", "neutral", "positive"], False)
    with pytest.raises(InputError, match="'2' of row 1 is none of the model's"):
        match_labels([1, 2], NAMES, False)
