"""The paper's questionnaire (Appendix E): which words caused the model's prediction?"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count, zip_longest

import pandas as pd

from causalconcept.errors import InputError
from causalconcept.measures.rationales import Rationale
from causalconcept.reading.sources import ReadOptions, read_table
from causalconcept.reading.table import column_key
from causalconcept.text.words import plain_word
from causalconcept.writing.escaping import spreadsheet
from causalconcept.writing.files import atomic

MAX_WORDS = 3
_SEPARATORS = re.compile(r"[\s;]+|(?<!\d),|,(?!\d)")


def write_questionnaire(texts: Sequence[str], predictions: Sequence[str], path: str) -> None:
    questions = [
        f"Which 1 to {MAX_WORDS} words of the text most made the model say {label}, right or wrong?"
        for label in predictions
    ]
    form = {
        "id": range(1, len(texts) + 1),
        "text": list(map(spreadsheet, texts)),
        "prediction": list(map(spreadsheet, predictions)),
        "question": questions,
        "answer": "",
        "annotator": "",
    }
    with atomic(path) as draft:
        # Without the byte order mark, Excel takes the file for Windows-1252.
        pd.DataFrame(form).to_csv(draft, index=False, encoding="utf-8-sig")


def read_answers(files: Sequence[str], texts: Sequence[str]) -> list[Rationale]:
    """Each file is one person, or several if it fills the `annotator` column."""
    selections: dict[int, dict[tuple[str, str], list[int]]] = {}
    for file in files:
        for line, row in _read_rows(file):
            if not row["answer"]:
                continue
            where, person = f"Line {line} of {file}", (file, row.get("annotator", "").casefold())
            number = re.fullmatch(r"(\d+)(?:[.,]0+)?", row["id"])
            if not number or not 1 <= (question := int(number[1])) <= len(texts):
                raise InputError(
                    f"{where} has the id '{row['id']}'; ids run from 1 to {len(texts)}."
                )
            if person in selections.setdefault(question, {}):
                raise InputError(
                    f"{where} answers question {question} again; remove it, or name another "
                    "person in the annotator column."
                )
            selections[question][person] = _locate(row["answer"], texts[question - 1], where)
    if not selections:
        raise InputError(f"{', '.join(files)} holds no answer; fill in the answer column.")
    return [
        Rationale(texts[question - 1], sorted(people.values()))
        for question, people in sorted(selections.items())
    ]


def _read_rows(file: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row by column name, with the line that it starts on."""
    table = read_table(file, ReadOptions(text_column="answer"))
    keys = list(map(column_key, table.header))
    for name in ("id", "answer"):
        if name not in keys:
            raise InputError(
                f"{file} has no header with the columns id and answer; save it as CSV with them."
            )
        if keys.count(name) > 1:
            raise InputError(f"{file} has two columns called {name}; keep one.")
    for line, cells in zip(table.line_numbers or count(1), table.rows, strict=False):
        yield line, dict(zip_longest(keys, cells, fillvalue=""))


def _locate(answer: str, text: str, where: str) -> list[int]:
    """Every place of each chosen word, or else the words that it is a part of ("Putin's")."""
    chosen = [word for word in map(_comparable, _SEPARATORS.split(answer)) if word]
    if not 1 <= len(set(chosen)) <= MAX_WORDS:
        raise InputError(f"{where} has {len(set(chosen))} words; give 1 to {MAX_WORDS}.")
    words, marked = list(map(_comparable, text.split())), set()
    for choice in chosen:
        part = re.compile(rf"\b{re.escape(choice)}\b")
        places = [index for index, word in enumerate(words) if word == choice]
        places = places or [index for index, word in enumerate(words) if part.search(word)]
        if not places:
            raise InputError(
                f"{where} has the word '{choice}', which is not in that question's text; correct "
                "it, or use the scale that the questionnaire came from."
            )
        marked.update(places)
    return sorted(marked)


def _comparable(word: str) -> str:
    return plain_word(unicodedata.normalize("NFKC", word).replace("’", "'"))
