import csv

import pytest

from causalconcept.errors import InputError
from causalconcept.measures.rationales import Rationale
from workflow.data.questionnaire import read_answers, write_questionnaire

TEXTS = ["Putin's café opens, and the café thrives.", "=1+1 shares fall 1,200 points", "NA"]
CLEAN = 'id,answer\n1,"putin, Café"\n2,"shares 1,200"\n3,NA\n'
EXPECTED = [Rationale(TEXTS[0], [[0, 1, 5]]), Rationale(TEXTS[1], [[1, 3]]), Rationale("NA", [[0]])]


def answers(tmp_path, *contents):
    files = []
    for number, content in enumerate(contents):
        files.append(tmp_path / f"{number}.csv")
        files[-1].write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_answers(list(map(str, files)), TEXTS)


def test_the_form_asks_about_the_prediction_and_runs_no_formula(tmp_path):
    write_questionnaire(TEXTS, ["World", "Business", "Sports"], tmp_path / "form.csv")
    with (tmp_path / "form.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == [TEXTS[0], f"'{TEXTS[1]}", "NA"]
    assert "say Business" in rows[1]["question"]
    with pytest.raises(InputError, match="holds no answer"):
        read_answers([str(tmp_path / "form.csv")], TEXTS)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("é", "e\u0301"),
        f"My answers\n\n{CLEAN}\n,\n",
        f"```csv\n{CLEAN}```\n",
        f'"My answers\nAnswer,yes,no\n{CLEAN}',
        "| id | answer |\n|--|--|\n| 1 | putin, Café |\n| 2 | shares 1,200 |\n| 3 | NA |",
        " ID ;Answer\n1;putin, Café\n2.0;shares 1,200\n3;NA\n",
        'answer\tid\n"putin\nCafé"\t1\nshares 1,200\t2\nNA\t3',
    ],
)
def test_answers_are_read_however_they_were_saved(tmp_path, content):
    assert answers(tmp_path, content) == EXPECTED


def test_a_stray_quote_swallows_no_answer(tmp_path):
    with pytest.raises(InputError, match="quotation mark at line 2"):
        answers(tmp_path, 'id,answer\n1,"opens\n2,fall\n3,NA"\n')
    found = answers(tmp_path, 'id,answer\n1,"opens\n2,fall\n3,NA\n')
    assert [rationale.text for rationale in found] == TEXTS


def test_people_are_told_apart_by_file_or_by_column(tmp_path):
    found = answers(
        tmp_path, "id,answer,annotator\n2,fall,A\n2,shares,B\n1,,A", "id,answer\n2,fall"
    )
    assert found == [Rationale(TEXTS[1], [[1], [2], [2]])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,reply\n1,opens", "no header with the columns id and answer"),
        ("id,answer\n9,opens", "Line 2 .* id '9'"),
        ("id,answer\n\n1,closes", "Line 3 .* 'closes', which is not in"),
        ("id,answer\n1,opens and the thrives", "4 words"),
        ("id,answer\n1,opens\n1,thrives", "Line 3 .* again"),
        ("id,answer\n1,opens,thrives", "more cells than the header"),
        ("id,answer,answer\n1,opens,thrives", "two columns called answer"),
    ],
)
def test_a_bad_answer_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        answers(tmp_path, content)
