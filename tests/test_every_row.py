"""Every data row is read, or the source is refused with an option that resolves it."""

import io
import json
import random
import re
import zipfile
from contextlib import suppress

import openpyxl
import pytest

from causalconcept import InputError
from causalconcept.cli.arguments import build_parser
from causalconcept.reading.sources import ReadOptions, read_dataset
from tests.test_layouts import SAVERS
from tests.test_reading import delimited, read, workbook
from workflow.data.table_files import read_labelled

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
HEADER = ["text", "label"]
ROWS = [[f"The film number {row} was long", ("good", "bad")[row % 2]] for row in range(260)]
FIRST, SECOND = ROWS[:8], ROWS[8:14]


def texts_of(rows):
    return [text for text, _ in rows]


def book(**sheets):
    loaded, file = openpyxl.load_workbook(io.BytesIO(workbook(*sheets.values()))), io.BytesIO()
    for sheet, title in zip(loaded.worksheets[1:], sheets, strict=True):
        sheet.title = title
    loaded.save(file)
    return file.getvalue()


def bars(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("title", [[], [["Film reviews"], []]], ids=["plain", "titled"])
@pytest.mark.parametrize("cut", [1, 8, 230])
def test_joined_files_with_one_header_are_read_whole(tmp_path, name, title, cut):
    grid = [*title, HEADER, *ROWS[:cut], *title, ["Text", "Label"], *ROWS[cut:]]
    data = read(tmp_path, name, SAVERS[name](grid))
    assert list(zip(data.texts, data.labels, strict=True)) == list(map(tuple, ROWS))
    assert "'Text, Label'" in data.summary


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("cut", [8, 230])
@pytest.mark.parametrize(
    "second",
    [["label", "text"], [*HEADER, "id"], ["Review", "Class"], ["tweet", "gold"], ["said", "mark"]],
    ids="-".join,
)
def test_a_different_second_header_is_refused(tmp_path, name, cut, second):
    with pytest.raises(InputError, match=f"Line {cut + 2} .* another table"):
        read(tmp_path, name, SAVERS[name]([HEADER, *ROWS[:cut], second, *ROWS[cut:]]))


@pytest.mark.parametrize("second", [["said", "note"], ["told", "mark"]], ids="-".join)
def test_two_headers_that_share_an_unknown_name_are_no_data(tmp_path, second):
    with pytest.raises(InputError, match=r"Line 10 .* another table"):
        read(tmp_path, "a.csv", delimited([["said", "mark"], *FIRST, second, *SECOND]))


@pytest.mark.parametrize(
    "second",
    [
        delimited([HEADER, *SECOND], delimiter=";"),
        delimited([["text"], *zip(texts_of(SECOND))]),
        delimited([["April"], [], HEADER, *SECOND]),
    ],
    ids=["separator", "one column", "title"],
)
def test_a_second_table_of_another_shape_is_refused(tmp_path, second):
    with pytest.raises(InputError, match=r"Line 10 .* another table"):
        read(tmp_path, "a.csv", delimited([HEADER, *FIRST]) + second)


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("cut", [1, 8, 230])
def test_data_above_a_header_is_no_title(tmp_path, name, cut):
    content = SAVERS[name]([*ROWS[:cut], HEADER, *ROWS[cut:]])
    with pytest.raises(InputError, match=f"Line {cut + 1} .*--header-row"):
        read(tmp_path, name, content)
    data = read(tmp_path, name, content, header_row=0)
    assert data.texts == [*texts_of(ROWS[:cut]), "text", *texts_of(ROWS[cut:])]
    assert read(tmp_path, name, content, header_row=cut + 1).texts == texts_of(ROWS[cut:])


@pytest.mark.parametrize(
    "above",
    [
        list(zip(texts_of(FIRST[:3]))),
        [["text"], FIRST[0][:1], []],
        [[FIRST[0][0], "5"], [FIRST[1][0], "3"]],
    ],
    ids=["no labels", "own header", "other labels"],
)
def test_a_few_rows_of_another_shape_above_the_header_are_no_title(tmp_path, above):
    with pytest.raises(InputError, match="--header-row"):
        read(tmp_path, "a.csv", delimited([*above, HEADER, *SECOND]))


@pytest.mark.parametrize("text", ["text", "Review", "label", "Total", "Average"])
@pytest.mark.parametrize("place", [0, 4, 8])
def test_a_text_that_looks_like_a_header_or_a_total_is_read(tmp_path, text, place):
    rows = [*FIRST[:place], [text, "good"], *FIRST[place:]]
    assert read(tmp_path, "a.csv", delimited([HEADER, *rows])).texts == texts_of(rows)


@pytest.mark.parametrize(
    "grid", [[HEADER, *FIRST, ["Superb", "unsure"]], [["text"], *zip(texts_of(FIRST)), ["Comment"]]]
)
def test_a_row_that_could_be_a_second_header_is_read_once_the_header_is_named(tmp_path, grid):
    with pytest.raises(InputError, match=r"Line 10 .* pass --header-row 1"):
        read(tmp_path, "a.csv", delimited(grid))
    data = read(tmp_path, "a.csv", delimited(grid), header_row=1)
    assert data.texts == [row[0] for row in grid[1:]]


def test_tables_side_by_side_are_refused_until_a_column_is_named(tmp_path):
    grid = [[*HEADER, "", "said", "mark"], *([*row, "", *ROWS[9]] for row in FIRST)]
    with pytest.raises(InputError, match=r"'text' or 'said'.*--text-column"):
        read(tmp_path, "a.xlsx", workbook(grid))
    assert read(tmp_path, "a.xlsx", workbook(grid), text_column="text").texts == texts_of(FIRST)


def test_a_short_row_is_read_and_counted(tmp_path):
    with pytest.warns(UserWarning, match=r"1 of the rows .* fewer cells .* line 3"):
        data = read(tmp_path, "a.csv", delimited([HEADER, FIRST[0], ["Not rated yet"], FIRST[1]]))
    assert (data.texts[1], data.labels) == ("Not rated yet", ["good", None, "bad"])


def test_stray_quotes_in_one_column_swallow_no_rows(tmp_path):
    texts = ["It began well", '"Then it sagged', "It was dull", 'It ended"', "We left", "Oh, well"]
    with pytest.raises(InputError, match=r"line 3 .*--no-multiline"):
        read(tmp_path, "a.csv", "\n".join(["text", *texts]))
    assert read(tmp_path, "a.csv", "\n".join(["text", *texts]), multiline=False).texts == texts


@pytest.mark.parametrize(
    "other", [[HEADER, *SECOND], [HEADER, SECOND[0]], SECOND[:2], [["said", "mark"], *SECOND]]
)
def test_several_sheets_of_texts_are_refused_until_one_is_named(tmp_path, other):
    content = book(March=[HEADER, *FIRST], April=other)
    with pytest.raises(InputError, match=r"'March' and 'April'.*--sheet"):
        read(tmp_path, "a.xlsx", content)
    data = read(tmp_path, "a.xlsx", content, sheet=["March"])
    assert data.texts == texts_of(FIRST) and "sheet 'March' and not 'April'" in data.summary


def test_named_sheets_are_read_together_if_they_have_one_header(tmp_path):
    content = book(March=[HEADER, *FIRST], Notes=[HEADER, *SECOND], May=[HEADER[::-1], ["a", "b"]])
    command = ["apply", "why", "a.xlsx", "--out=new", "--sheet=March", "--sheet=Notes"]
    sheets = build_parser().parse_args(command).sheet
    assert read(tmp_path, "a.xlsx", content, sheet=sheets).texts == texts_of(FIRST + SECOND)
    with pytest.raises(InputError, match="'March' and 'Notes' and 'May'"):
        read(tmp_path, "a.xlsx", content)
    with pytest.raises(InputError, match="March and May have different columns"):
        read(tmp_path, "a.xlsx", content, sheet=["March", "May"])
    with pytest.raises(InputError, match=r"no sheet 'June'; choose .*'March'"):
        read(tmp_path, "a.xlsx", content, sheet=["June"])


@pytest.mark.parametrize(
    "notes",
    [
        {"Read me": [[f"This is line {line} of the notes."] for line in range(20)]},
        {"Other": [["Exported from the shop"], ["Ask Ann for more"]]},
        {"Other": [["label", "count"], ["good", 4], ["bad", 4]]},
        {"Legend": [["label", "description"], ["good", "They liked the film"]]},
    ],
    ids=str,
)
def test_a_sheet_of_notes_is_left_out_and_named(tmp_path, notes):
    data = read(tmp_path, "a.xlsx", book(**notes, Data=[HEADER, *FIRST]))
    assert data.texts == texts_of(FIRST) and f"and not '{next(iter(notes))}'" in data.summary


@pytest.mark.parametrize("column", "ABC")
def test_a_formula_needs_its_saved_value_only_in_a_column_that_is_read(tmp_path, column):
    written, file = openpyxl.Workbook(), io.BytesIO()
    for row in [[*HEADER, "length"], *FIRST]:
        written.active.append(row)
    written.active[f"{column}3"] = "=LOWER(D3)"
    written.save(file)
    if column == "C":
        assert read(tmp_path, "a.xlsx", file.getvalue()).texts == texts_of(FIRST)
        return
    with pytest.raises(InputError, match=f"formula in cell {column}3 .* no saved value"):
        read(tmp_path, "a.xlsx", file.getvalue())
    for value in ("bad", ""):
        with zipfile.ZipFile(file) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
            for member in old.namelist():
                calculated = f' t="str"><f>D3</f><v>{value}</v>'.encode()
                new.writestr(
                    member, re.sub(rb"><f>.*?</f><v ?(/|></v)>", calculated, old.read(member))
                )
        data = read(tmp_path, "a.xlsx", saved.getvalue())
        assert (data.texts if column == "A" else data.labels)[1] == value


def test_markdown_tables_are_read_together_or_refused(tmp_path):
    first = f"# March\n\n{bars(HEADER, FIRST)}\n# April\n\n"
    data = read(tmp_path, "a.md", first + bars(HEADER, SECOND))
    assert data.texts == texts_of(FIRST + SECOND) and "'# March', '# April'" in data.summary
    with pytest.raises(InputError, match="several Markdown tables"):
        read(tmp_path, "a.md", first + bars(["said", "mark"], SECOND))
    with pytest.raises(InputError, match="could be data"):
        read(tmp_path, "a.md", bars(HEADER, FIRST) + "No bar before it | good |\n")


def test_a_first_text_that_starts_like_a_comment_is_not_skipped(tmp_path):
    content = delimited([["# 1 film of the year", "good"], *FIRST])
    with pytest.raises(InputError, match="--header-row"):
        read(tmp_path, "a.csv", content)
    assert len(read(tmp_path, "a.csv", content, header_row=0).texts) == 9


def test_the_workflow_says_which_options_its_config_has(tmp_path):
    (file := tmp_path / "a.xlsx").write_bytes(book(March=[HEADER, *FIRST], May=[HEADER, *SECOND]))
    dataset = {"labels": ["bad", "good"], "text_column": None, "label_column": None}
    with pytest.raises(InputError, match=r"--sheet\. The config has only text_column"):
        read_labelled(str(file), dataset)


@pytest.mark.parametrize("inner", [bars(HEADER, FIRST), "```\nprint(1)\n```\n"])
def test_texts_around_markdown_are_not_dropped(tmp_path, inner):
    content = "\n".join(texts_of(SECOND)) + f"\n{inner}"
    with pytest.raises(InputError, match=r"could be data.*--delimiter none"):
        read(tmp_path, "a.txt", content)
    assert read(tmp_path, "a.txt", content, delimiter="").texts == content.splitlines()


def records(rows, name="text"):
    return [{name: text, "label": label} for text, label in rows]


@pytest.mark.parametrize("second", [records(SECOND), texts_of(SECOND)])
@pytest.mark.parametrize("first", [records(FIRST), texts_of(FIRST)])
def test_several_lists_in_json_are_refused_until_one_is_named(tmp_path, first, second):
    content = json.dumps({"train": first, "test": second})
    with pytest.raises(InputError, match=r"'train' and 'test'.*--split"):
        read(tmp_path, "a.json", content)
    assert read(tmp_path, "a.json", content, split="test").texts == texts_of(SECOND)


def test_records_beside_other_lists_are_refused_until_they_are_named(tmp_path):
    document = {"classes": ["good", "bad"], "data": records(FIRST), "links": [{"next": None}]}
    with pytest.raises(InputError, match=r"'classes' and 'data' and 'links'.*--split"):
        read(tmp_path, "a.json", json.dumps(document))
    assert read(tmp_path, "a.json", json.dumps(document), split="data").texts == texts_of(FIRST)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"1": {"text": "a"}, "1": {"text": "b"}}', "key '1' twice"),
        ('[{"text": "a", "text": "b"}]', "key 'text' twice"),
        (json.dumps(records(ROWS) + records(SECOND, "review")), "'review'.*--text-column"),
        ('{"text": "a", "label": 1}\n{"text": "b", "class": 0}', "'class'.*--label-column"),
    ],
    ids=lambda value: value[:12],
)
def test_json_that_would_lose_a_value_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a.json", content)


def test_a_folder_of_tables_loses_no_file_and_no_row(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    (folder := tmp_path / "set").mkdir()
    (folder / "README.md").write_text("Reviews")
    (folder / "test-0.csv").write_bytes(delimited([HEADER, *FIRST, HEADER, ["NA", "bad"]]))
    (folder / "test-1.csv").write_bytes(delimited([HEADER, *SECOND], delimiter=";"))
    (folder / "train.csv").write_bytes(delimited([HEADER, *ROWS]))
    data = read_dataset(str(folder), ReadOptions())
    assert data.texts == [*texts_of(FIRST), "NA", *texts_of(SECOND)]
    assert "from the split 'test' and not 'train'" in data.summary
    (folder / "more.csv").write_bytes(delimited([HEADER, *ROWS]))
    with pytest.raises(InputError, match=r"more\.csv would be left out.*--split"):
        read_dataset(str(folder), ReadOptions())
    assert read_dataset(str(folder), ReadOptions(split="train")).texts == texts_of(ROWS)


SENTENCE = "the soup was cold, but we liked it; service is slow 5 times out of 1,000 don't go"
WORDS = SENTENCE.split()
SHORT = ["Superb", "No comment", "Total", "Review", "NA", "Why?", 'A "fine" one', "Two\nlines"]
HEADERS = [HEADER, ["Review", "Sentiment"], ["sentence", "class"], ["said", "mark"]]
TITLES = [[], [["Reviews"]], [["Spring survey of our guests"], []], [["Source", "Shop"], []]]


def random_table(rng):
    """A header and rows, with the texts at a random place, and the texts."""
    labels = rng.choice([["good", "bad"], ["0", "1"], ["1", "3", "5"]])
    texts = [
        rng.choice(SHORT) if rng.random() < 0.15 else " ".join(rng.sample(WORDS, rng.randint(4, 9)))
        for _ in range(rng.choice([12, 30, 220]))
    ]
    grid = [[*rng.choice(HEADERS), "id"]]
    grid += [[text, labels[row % len(labels)], str(row + 1)] for row, text in enumerate(texts)]
    order = rng.choice([(0, 1), (1, 0), (2, 0, 1)])
    return [[row[index] for index in order] for row in grid], texts


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVERS)
def test_any_ordinary_table_is_read(tmp_path, name):
    rng = random.Random(0)
    for _ in range(40):
        grid, texts = random_table(rng)
        grid.insert(rng.randint(2, len(grid)), [])
        if rng.random() < 0.3:
            grid.insert(rng.randint(2, len(grid)), grid[0])
        assert read(tmp_path, name, SAVERS[name](rng.choice(TITLES) + grid)).texts == texts


@pytest.mark.slow
@pytest.mark.parametrize("name", SAVERS)
def test_any_two_joined_tables_are_read_whole_or_refused(tmp_path, name):
    rng, outcomes = random.Random(0), []
    for _ in range(60):
        (first, texts), (second, more) = random_table(rng), random_table(rng)
        if rng.random() < 0.5:
            second, more = first, texts
        grid = first[rng.random() < 0.3 :] + rng.choice([[], *TITLES]) + second
        outcomes.append("refused")
        with suppress(InputError):
            assert read(tmp_path, name, SAVERS[name](grid)).texts == texts + more
            outcomes[-1] = "read"
    assert set(outcomes) == {"read", "refused"}


@pytest.mark.parametrize("separator", ",;\t")
def test_any_stray_quotes_leave_every_row_or_are_refused(tmp_path, separator):
    rng = random.Random(0)
    for _ in range(100):
        texts = texts_of(ROWS[:12])
        for row in rng.sample(range(12), rng.randint(1, 4)):
            texts[row] = rng.choice(['"{}', '{}"', '"So" {}', 'A 5" {}']).format(texts[row])
        rows = [HEADER, *([text, rng.choice("01")] for text in texts)]
        content = "\n".join(map(separator.join, rows))
        try:
            data = read(tmp_path, "a.csv", content)
        except InputError as error:
            assert "--no-multiline" in str(error)
            data = read(tmp_path, "a.csv", content, multiline=False)
        assert data.texts == texts
