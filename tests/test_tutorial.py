"""The tutorial, from the wheel, with local copies in the place of its two downloads."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from workflow import ROOT

DATA_DIR = os.getenv("TEST_DATA_DIR")
pytestmark = [
    pytest.mark.network,
    pytest.mark.skipif(
        not (DATA_DIR and os.getenv("FULL_TESTS")), reason="needs the real data and a download"
    ),
]


def steps_with_local_data(folder):
    pairs = pd.read_parquet(Path(DATA_DIR, "imdb_counterfactual/train.parquet"))
    labels = pairs["original_label"].map({0: "Negative", 1: "Positive"})
    originals = pd.DataFrame({"Sentiment": labels, "Text": pairs["original"]})
    originals.to_csv(folder / "train.tsv", sep="\t", index=False)
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    page = re.sub(r'https://[^"]+/train\.tsv', "train.tsv", page)
    page = re.sub(r'hf://[^"]+', str(Path(DATA_DIR, "imdb/test.parquet").resolve()), page)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        alone = "\nimport sys\nassert 'causalconcept' not in sys.modules"
        yield ["-c", code + alone] if language == "python" else ["-m", *shlex.split(code)]


def test_it_finds_proves_and_repairs_the_genres(site, tmp_path):
    variables = {**os.environ, "HF_HUB_OFFLINE": "0", "PYTHONPATH": str(site)}
    del variables["OMP_NUM_THREADS"]
    for step, status in zip(steps_with_local_data(tmp_path), [0, 0, 3, 0, 0, 0], strict=True):
        done = subprocess.run([sys.executable, *step], cwd=tmp_path, env=variables)
        assert done.returncode == status, step
    cues = json.loads((tmp_path / "why/cues.json").read_bytes())["cues"]
    assert {"horror", "romantic"} & {text.lower() for cue in cues for text in cue["texts"]}
    repaired = json.loads((tmp_path / "repaired/repair.json").read_bytes())
    # Training differs between processors, so the figures are held only to wide margins.
    for old, new in zip(repaired["before"], repaired["after"], strict=True):
        assert new["added"]["flips"]["rate"] < max(0.1, old["added"]["flips"]["rate"] / 2)
    assert repaired["verdict"] != "did harm"
    accuracy = pd.read_csv(tmp_path / "accuracy.csv", index_col=["genre", "label"])
    gain = accuracy["after"] - accuracy["before"]
    assert min(gain["horror", "positive"], gain["romantic", "negative"]) > 0.1
    assert gain["neither"].mean() > -0.03
