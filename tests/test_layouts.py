"""Files with titles, index columns, no header or stray quotes give the clean file's rows."""

import csv
import warnings
from textwrap import indent

import pandas as pd
import pytest

from causalconcept import InputError
from tests.test_reading import delimited, read, workbook

TEXTS = [
    "The plot drags, but the cast is good",
    "Nobody laughed at all",
    'A so-called "comedy" of errors',
    "Superb",
    "I left after 20 minutes",
    "Worth seeing twice; bring a friend",
]
LABELS = ["good", "bad", "bad", "good", "bad", "good"]
ROWS = [list(row) for row in zip(TEXTS, LABELS, strict=True)]
STARS = [[text, str(1 + number % 5)] for number, text in enumerate(TEXTS)]
PLAIN = [text.replace(",", "").replace('"', "") for text in TEXTS]
TITLES = [
    [["Sentiment", "Films"]],
    [["Description", "Reviews of our films"]],
    [["Review"], []],
    [["Film reviews, spring; all cinemas"]],
    [["# exported by a tool"], ["# rows: 6"]],
    [["Number of rows", "6"], ["Exported by", "Ann Lee"], ["Date", "2024-03-01"], []],
    [["Class", "B"], ["Comment", "for the second term only"]],
]
DOUBTFUL_TITLES = [
    [["Text", "Films", "2024", "final"]],
    [["Columns", "text", "label"]],
    [[f"Setting {number}", "on"] for number in range(25)],
]
SAVERS = {
    "a.csv": delimited,
    "b.csv": lambda grid: delimited(grid, delimiter=";", lineterminator="\r\n"),
    "padded.csv": lambda grid: delimited([row + [""] * (4 - len(row)) for row in grid]),
    "a.tsv": lambda grid: delimited(grid, delimiter="\t"),
    "a.txt": lambda grid: delimited(grid, delimiter="\t"),
    "a.xlsx": workbook,
}


@pytest.fixture(autouse=True)
def no_unexpected_doubts():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("title", TITLES, ids=lambda title: title[0][0])
def test_titles_above_a_header_are_skipped(tmp_path, name, title):
    for header in (["text", "label"], ["Review", "Sentiment"]):
        data = read(tmp_path, name, SAVERS[name]([*title, header, *ROWS]))
        assert (data.texts, data.labels) == (TEXTS, LABELS)
        assert f"header at line {len(title) + 1}, skipping the title '{title[0][0]}" in data.summary


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("title", DOUBTFUL_TITLES, ids=lambda title: title[0][0])
def test_a_title_like_a_table_is_refused_until_the_header_is_named(tmp_path, name, title):
    content = SAVERS[name]([*title, ["text", "label"], *ROWS])
    with pytest.raises(InputError, match="--header-row"):
        read(tmp_path, name, content)
    data = read(tmp_path, name, content, header_row=len(title) + 1)
    assert (data.texts, data.labels) == (TEXTS, LABELS)


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("header", [["Bewertung", "Sterne"], ["Text der Bewertung", "Sterne"]])
def test_unknown_names_are_a_header_if_they_are_short(tmp_path, name, header):
    content, choice = SAVERS[name]([header, *STARS]), {}
    if " " in header[0]:
        with pytest.raises(InputError, match=r"Line 1 .*--header-row"):
            read(tmp_path, name, content)
        choice = {"header_row": 1}
    data = read(tmp_path, name, content, **choice)
    assert (data.texts, data.text_column) == (TEXTS, header[0])


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize(
    "title", [[], TITLES[2], *TITLES[3:5], [*TITLES[0], []]], ids=lambda title: str(title)[:20]
)
@pytest.mark.parametrize("rows", [STARS, ROWS], ids=["stars", "labels"])
def test_titles_above_a_header_of_unknown_names_are_skipped(tmp_path, name, title, rows):
    data = read(tmp_path, name, SAVERS[name]([*title, ["What did you think?", "Mark"], *rows]))
    assert (data.texts, data.text_column) == (TEXTS, "What did you think?")


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("title", [*TITLES[:2], *TITLES[5:]], ids=lambda title: title[0][0])
def test_a_title_that_could_be_the_header_is_refused_until_that_is_named(tmp_path, name, title):
    content = SAVERS[name]([*title, ["What did you think?", "Mark"], *STARS])
    with pytest.raises(InputError, match="--header-row"):
        read(tmp_path, name, content)
    assert read(tmp_path, name, content, header_row=len(title) + 1).texts == TEXTS


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        ROWS[3:] + ROWS[:3],
        STARS,
        [row[::-1] for row in ROWS],
        [[number, *row] for number, row in enumerate(ROWS)],
        [[text, "review", label] for text, label in STARS],
    ],
    ids=["labels", "short first", "stars", "label first", "ids", "a name as a value"],
)
def test_a_file_without_a_header_keeps_its_first_row(tmp_path, name, rows):
    data = read(tmp_path, name, SAVERS[name](rows))
    assert data.texts == [next(cell for cell in row if cell in TEXTS) for row in rows]
    assert list(map(str, data.labels)) == [
        next(cell for cell in row if cell in [*LABELS, *"12345"]) for row in rows
    ]


def r_table(separator, header):
    quoted = [[f'"{cell}"' for cell in header]]
    for number, (text, label) in enumerate(ROWS, 1):
        text = text.replace('"', '\\"')
        quoted.append([f'"{number}"', f'"{text}"', f'"{label}"'][: len(header) + 1])
    return "\n".join(map(separator.join, quoted))


FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
INDEXED = {
    "pandas.csv": FRAME.set_axis([7, 3, 90, 4, 12, 5]).to_csv(),
    "twice.csv": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "alone.tsv": FRAME[["text"]].to_csv(sep="\t"),
    "alone.txt": FRAME[["text"]].to_csv(sep="\t"),
    "series.csv": pd.Series(TEXTS).to_csv(),
    "unnamed.csv": pd.DataFrame(ROWS).to_csv(index=False),
    "write-csv.csv": FRAME.to_csv(quoting=csv.QUOTE_ALL),
    "apostrophes.csv": FRAME.to_csv(quoting=csv.QUOTE_ALL, quotechar="'", index=False),
    "bars.md": "# Films\n\n" + FRAME.to_markdown(),
    "bars.txt": f"```\n{FRAME.to_markdown(index=False)}\n```",
    "fence.txt": f"```csv\n{FRAME.to_csv(index=False)}```",
    "fasttext.txt": "\n".join(f"__label__{label} {text}" for text, label in ROWS),
}


@pytest.mark.parametrize("name", INDEXED)
def test_what_other_programs_write_is_read(tmp_path, name):
    data = read(tmp_path, name, INDEXED[name])
    assert data.texts == TEXTS
    assert data.labels == (LABELS if "label" in INDEXED[name] else None)


ROW_NAMES = {
    "no-label.csv": FRAME.to_csv(index_label=False),
    "alone-no-label.csv": FRAME[["text"]].to_csv(index_label=False),
    "write-table.tsv": r_table("\t", ["text", "label"]),
    "write-table.txt": r_table(" ", ["text", "label"]),
    "write-table.csv": r_table(",", ["text"]),
}


@pytest.mark.parametrize("name", ROW_NAMES)
def test_row_numbers_without_a_heading_are_read_once_the_header_is_named(tmp_path, name):
    with pytest.raises(InputError, match="--header-row"):
        read(tmp_path, name, ROW_NAMES[name])
    data = read(tmp_path, name, ROW_NAMES[name], header_row=1)
    assert data.texts == TEXTS
    assert data.labels == (LABELS if "label" in ROW_NAMES[name] else None)


def test_a_fence_is_stripped_around_the_data_and_kept_inside_a_text(tmp_path):
    chat = f"Here is your table:\n\n```\n{FRAME.to_csv(index=False)}```\n\nAnything else?"
    data = read(tmp_path, "a.csv", chat)
    assert data.texts == TEXTS
    assert "skipping the prose 'Here is your table:', 'Anything else?'" in data.summary
    code = ["It fails:\n```python\nprint(1)\n```\nWhy?", "a | b\n---|---\n1 | 2"]
    assert read(tmp_path, "a.csv", delimited([["text"], *zip(code)])).texts == code


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(("opens", "closes"), [(0, 3), (1, 2), (4, None), (0, 5), (2, 2)])
def test_stray_quotes_swallow_no_rows(tmp_path, separator, numbered, opens, closes):
    texts = [text.replace(";", "") for text in PLAIN]
    texts[opens] = f'"{texts[opens]}'
    if closes is not None:
        texts[closes] += '"' if closes != opens else '" he said'
    rows = [["id", "text"], *enumerate(texts)] if numbered else [["text", "label"]]
    rows += [] if numbered else zip(texts, LABELS, strict=True)
    content = "Films\n" + "\n".join(separator.join(map(str, row)) for row in rows)
    if closes in (None, opens):
        assert read(tmp_path, "a.csv", content).texts == texts
    else:
        with pytest.raises(InputError, match=f"line {opens + 3} .*--no-multiline"):
            read(tmp_path, "a.csv", content)
        assert len(read(tmp_path, "a.csv", content, multiline=True).texts) == 6 - closes + opens
    assert read(tmp_path, "a.csv", content, multiline=False).texts == texts


def test_texts_of_several_lines_are_not_taken_for_rows(tmp_path):
    texts = ["First, good\nthen, bad", "It cost 1,000\nor more", "Rated, 1\nthen, 2\nnow", "Fine"]
    grid = [["text", "label"], *zip(texts, ["good", "1", "2", "bad"], strict=True)]
    assert read(tmp_path, "a.csv", delimited(grid)).texts == texts


def test_letters_whose_lines_end_in_commas_are_not_taken_for_rows(tmp_path):
    texts = ["Dear Ann,\nthank you,\nand all the best,\nBob", "Cheap,quick\nand warm"]
    grid = [["text", "label"], *([text, "good"] for text in texts)]
    assert read(tmp_path, "a.csv", delimited(grid)).texts == texts


@pytest.mark.parametrize(
    "rows",
    ['"It began,1\n\n\n\nIt ended",0', '"It began, 1\nIt ended", 0'],
    ids=["blank", "spaced"],
)
def test_stray_quotes_are_found_around_empty_rows_and_spaced_separators(tmp_path, rows):
    header = "text, label" if ", " in rows else "text,label"
    with pytest.raises(InputError, match=r"line 2 .*--no-multiline"):
        read(tmp_path, "a.csv", f"{header}\n{rows}")


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize(
    "texts",
    [
        ["Slow start, fine ending", "Good cast, weak script", "Too long, far too loud"],
        ["Yes, yes, and yes again", "No commas in this one", "It cost 1,000 pounds; too much"],
        ["Comment, then leave the room", "Review, rate and share it", "Well, so it goes"],
        ["Seats rose to 1,000", "Prices fell by 2,500", "It now costs 3,000"],
        ["Loved it all", "Slow start, weak script", "Good cast, weak script"],
        ["这家店的汤很好喝", "服务太慢了, 不会再来", "价格便宜"],
    ],
    ids=lambda texts: texts[0][:8],
)
def test_one_column_is_not_split_at_its_commas(tmp_path, name, texts):
    assert read(tmp_path, name, "\n".join(texts)).texts == texts
    assert read(tmp_path, "b.csv", "\n".join(["review", *texts])).texts == texts


@pytest.mark.parametrize("top", ["Guest opinion", "clean_text", "Spring survey\n\nFeedback"])
def test_one_column_may_have_a_usual_heading(tmp_path, top):
    assert read(tmp_path, "a.csv", f"{top}\n".encode() + delimited(zip(TEXTS))).texts == TEXTS


@pytest.mark.parametrize("title", [[], ["Umfrage im Mai", ""]])
def test_one_word_above_sentences_is_named_as_their_heading(tmp_path, title):
    content = "\n".join([*title, "Inhalt", *PLAIN])
    data = read(tmp_path, "a.csv", content)
    assert data.texts == PLAIN and f"header at line {len(title) + 1}" in data.summary
    assert read(tmp_path, "a.csv", content, header_row=0).texts == [*title[:1], "Inhalt", *PLAIN]


@pytest.mark.parametrize(
    "top",
    [
        "Rows,6\n\ntext,stars",
        "".join(f"# note {line}\n" for line in range(14)) + "text,stars",
        "Tell us about your visit,Timestamp",
    ],
)
def test_metadata_comments_and_a_forms_questions_are_no_rows(tmp_path, top):
    rows = delimited((text, row % 2) for row, text in enumerate(TEXTS))
    assert read(tmp_path, "a.csv", f"{top}\n".encode() + rows).texts == TEXTS


def test_a_short_text_by_one_of_several_rare_authors_is_a_row(tmp_path):
    authors = ["Ann"] * 12 + ["Bo", "Cy", "Di", "Ed", "Flo", "Gus"]
    rows = delimited([("text", "author"), *zip(TEXTS * 3, authors, strict=True)])
    assert read(tmp_path, "a.csv", rows).texts == TEXTS * 3


def test_an_empty_row_after_every_text_sets_off_no_title(tmp_path):
    assert read(tmp_path, "a.csv", "\n\n".join(PLAIN[2:])).texts == PLAIN[2:]


@pytest.mark.parametrize("top", ["Free Form", "Awful", "Loved it", "What did you think of it?"])
def test_a_first_line_that_could_be_a_heading_or_a_text_is_refused(tmp_path, top):
    content = delimited(zip([top, *TEXTS]))
    with pytest.raises(InputError, match=r"Line 1 .*--header-row"):
        read(tmp_path, "a.csv", content)
    assert read(tmp_path, "a.csv", content, header_row=1).texts == TEXTS
    assert read(tmp_path, "a.csv", content, header_row=0).texts == [top, *TEXTS]


def test_a_txt_file_keeps_the_ends_that_its_texts_share(tmp_path):
    texts = [f"{text}, honestly" for text in PLAIN]
    assert read(tmp_path, "a.txt", "\n".join(texts)).texts == texts


def test_a_txt_file_with_labels_after_a_separator_is_a_table(tmp_path):
    texts = [text.replace(";", "") for text in PLAIN]
    data = read(tmp_path, "a.txt", "\n".join(map(";".join, zip(texts, LABELS, strict=True))))
    assert (data.texts, data.labels) == (texts, LABELS)


def test_options_overrule_what_is_detected(tmp_path):
    content = "What was said, what was heard\nIt was, so\nWe did, too"
    assert read(tmp_path, "a.csv", content).texts == content.splitlines()
    assert read(tmp_path, "a.csv", content, header_row=1).texts == content.splitlines()[1:]
    data = read(tmp_path, "a.csv", content, header_row=1, delimiter=",", text_column="2")
    assert data.texts == ["so", "too"]


def test_columns_without_a_header_are_chosen_by_number(tmp_path):
    content = "3,Oil is up again,It rose by a third\n2,A late goal wins,The match was dull\n" * 2
    data = read(tmp_path, "a.csv", content, text_column="3")
    assert data.texts == ["It rose by a third", "The match was dull"] * 2
    assert data.labels == ["3", "2"] * 2
    assert (
        read(tmp_path, "a.csv", content, delimiter="", header_row=0).texts == content.splitlines()
    )


RATED = [["text", "label"], *([f"This is review {row}", row % 2] for row in range(8))]
RATED_TEXTS = [text for text, _ in RATED[1:]]
RATED_CSV = delimited(RATED).decode()
RATED_BARS = "| text | label |\n|---|---|\n" + "".join(f"| {a} | {b} |\n" for a, b in RATED[1:])


@pytest.mark.parametrize("write", [delimited, workbook])
@pytest.mark.parametrize(
    "totals", [[["Total", 4]], [[None, 4]], [["Итого", 4]], [[], ["Average", 0.5], ["Count:", 8]]]
)
def test_totals_below_the_rows_are_left_out(tmp_path, write, totals):
    data = read(tmp_path, "a.xlsx" if write is workbook else "a.csv", write(RATED + totals))
    assert data.texts == RATED_TEXTS and "skipping the totals" in data.summary


@pytest.mark.parametrize(
    "last", [["Average", 1], ["Total", 0], ["Superb", 4], ["Total waste of time", 4]]
)
def test_a_short_last_text_is_no_total(tmp_path, last):
    assert read(tmp_path, "a.csv", delimited([*RATED, last])).texts == [*RATED_TEXTS, last[0]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"````csv title=reviews\n{RATED_CSV}````\n"),
        ("a.csv", f"``` {{.csv}}\n{RATED_CSV}```\n"),
        ("a.md", "1. Data\n\n" + indent(f"```csv\n{RATED_CSV}```\n", "    ")),
        ("a.md", "A long story. " * 200 + f"\n\n```csv\n{RATED_CSV}```\n"),
        ("a.md", "A long story. " * 200 + f"\n\n{RATED_BARS}\nHere a | b means either.\n"),
    ],
    ids=["attributes", "braces", "indented", "late fence", "late table"],
)
def test_what_lies_around_data_in_markdown_is_no_row(tmp_path, name, content):
    assert read(tmp_path, name, content).texts == RATED_TEXTS


@pytest.mark.parametrize(("name", "top"), [("a.csv", 'On a 5" screen:'), ("a.txt", "Here it is.")])
def test_any_short_introduction_to_a_fence_is_skipped(tmp_path, name, top):
    assert read(tmp_path, name, f"{top}\n```\n{RATED_CSV}```\nMore?\n").texts == RATED_TEXTS
