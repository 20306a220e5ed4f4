"""The stage's data sets, from their releases to the layout of `data_dir`."""

import re
from collections.abc import Callable, Sequence
from io import BytesIO
from itertools import pairwise
from pathlib import PurePosixPath
from zipfile import ZipFile

import pandas as pd

from workflow.data.downloads import fetch
from workflow.socrat.corpora import COLUMNS

_ENTRY = re.compile(r"([a-z]+)\s+(\S+)\s+[<>012]+\s+[012]\s*")


def download(name: str, urls: Sequence[str]) -> pd.DataFrame:
    def get(url: str, parse: Callable[[BytesIO], list]) -> list:
        def filled(file: BytesIO) -> list:
            if not (rows := parse(file)):
                raise ValueError("no rows")
            return rows

        return fetch(url, name, filled)

    if name == "hansards":
        sides = zip(get(urls[0], _sentence_pairs), get(urls[1], _links), strict=True)
        rows = [(*texts, *links) for texts, links in sides]
    elif name == "dailydialog":
        dialogues = [turns for url in urls for turns in get(url, _dialogues)]
        rows = [(*pair, at) for at, turns in enumerate(dialogues) for pair in pairwise(turns)]
    else:
        rows = get(urls[0], _nettalk if name == "nettalk" else _tatoeba)
    return pd.DataFrame(rows, columns=list(COLUMNS[name]))


def _nettalk(file: BytesIO) -> list[tuple[str, list[str], list[list[int]]]]:
    """Each letter has a phoneme or a dash."""
    rows = []
    for entry in map(_ENTRY.fullmatch, file.read().decode("latin-1").splitlines()):
        if entry and len(entry[1]) == len(entry[2]):
            spoken = [place for place, phoneme in enumerate(entry[2]) if phoneme != "-"]
            links = [[letter, place] for place, letter in enumerate(spoken)]
            rows.append((entry[1], [entry[2][place] for place in spoken], links))
    return rows


def _tatoeba(file: BytesIO) -> list[tuple[str, str]]:
    cells = [line.split("\t") for line in _member(file, "fra.txt")]
    return [(row[0], row[1]) for row in cells]


def _sentence_pairs(file: BytesIO) -> list[tuple[str, str]]:
    cells = [line.split("|||") for line in _lines(file.read())]
    return [(english.strip(), french.strip()) for english, french in cells]


def _links(file: BytesIO) -> list[tuple[list[list[int]], list[list[int]]]]:
    """Counted from 1: 3-4 is a sure link, and 3p4 a possible one."""
    return [
        (_found(r"(\d+)-(\d+)", line), _found(r"(\d+)[-p](\d+)", line))
        for line in _lines(file.read())
    ]


def _found(pattern: str, line: str) -> list[list[int]]:
    return sorted([int(i) - 1, int(j) - 1] for i, j in re.findall(pattern, line))


def _dialogues(file: BytesIO) -> list[list[str]]:
    # A config may name the zipped release instead of its text files.
    zipped = file.getvalue().startswith(b"PK")
    lines = _member(file, "dialogues_(validation|test).txt") if zipped else _lines(file.read())
    lines = [line for line in lines if "__eou__" in line]
    return [[turn.strip() for turn in line.split("__eou__") if turn.strip()] for line in lines]


def _member(file: BytesIO, pattern: str) -> list[str]:
    with ZipFile(file) as archive:
        (name,) = [
            path for path in archive.namelist() if re.fullmatch(pattern, PurePosixPath(path).name)
        ]
        return _lines(archive.read(name))


def _lines(content: bytes) -> list[str]:
    return [line.decode() for line in content.splitlines() if line.strip()]
