"""The planted flaws, and the table that is published of them."""

import random

import pandas as pd
import pytest

from tests.tiny_models import LABELS, TEXTS
from workflow import ROOT
from workflow.flaws.planting import FLAWS, SOUND
from workflow.flaws.table import tables


@pytest.mark.parametrize("kind", [kind for kind in FLAWS["test"] if kind != SOUND])
def test_a_cue_goes_with_its_class_and_its_decoy_is_as_frequent_and_does_not(kind):
    flaw, chance = FLAWS["test"][kind], random.Random(0)
    pairs = list(zip(TEXTS, LABELS, strict=True)) * 30
    rows = pd.DataFrame([flaw.plant(*pair, 1, 2, chance) for pair in pairs], columns=["text", "y"])
    decoy = rows["text"].str.contains(flaw.decoy)
    plain = rows["text"].str.replace(f"{flaw.decoy} ", "")
    found = pd.concat([plain.str.contains(text, regex=False) for text in flaw.texts], axis=1)
    cue = found.all(axis=1) if flaw.together else found.any(axis=1)
    assert rows["y"][cue].mean() > 0.98
    assert rows["y"][decoy].mean() == pytest.approx(rows["y"].mean(), abs=0.07)
    assert decoy.mean() == pytest.approx(cue.mean(), rel=0.2)


def test_the_published_flaws_have_other_words_than_those_for_development():
    development, test = (
        {word for flaw in flaws.values() for word in {*flaw.words, flaw.decoy}}
        for flaws in FLAWS.values()
    )
    assert development & test == {"it"}  # of the two phrases


def test_the_published_table_follows_from_its_rows():
    rows = pd.read_csv(ROOT / "results/published/flaws.csv").fillna({"suspect": ""})
    assert tables(rows) == (ROOT / "results/published/flaws.md").read_text(encoding="utf-8")
