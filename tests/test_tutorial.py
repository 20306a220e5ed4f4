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
    tweets, cases = (
        pd.read_parquet(Path(DATA_DIR, f"toxicity/{name}.parquet"))
        for name in ("tweets", "hatecheck")
    )
    tweets.rename(columns={"text": "tweet", "label": "class"}).to_csv(folder / "labeled_data.csv")
    cases["label_gold"] = cases["hateful"].map({True: "hateful", False: "non-hateful"})
    cases = cases.rename(columns={"text": "test_case", "target": "target_ident"})
    cases.to_csv(folder / "test_suite_cases.csv")
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    page = re.sub(r'https://raw[^"]+/(\w+\.csv)', r"\1", page)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        alone = "\nimport sys\nassert 'causalconcept' not in sys.modules"
        commands = [["-m", *shlex.split(line)] for line in code.splitlines() if language == "sh"]
        yield from commands or [["-c", code + alone]]


def test_it_finds_and_repairs_the_bias_and_shows_the_cost(site, tmp_path):
    variables = {**os.environ, "HF_HUB_OFFLINE": "0", "PYTHONPATH": str(site)}
    del variables["OMP_NUM_THREADS"]
    for step, status in zip(steps_with_local_data(tmp_path), [0, 0, 0, 0, 0, 3, 0], strict=True):
        done = subprocess.run([sys.executable, *step], cwd=tmp_path, env=variables)
        assert done.returncode == status, step
    first = json.loads((tmp_path / "why/cues.json").read_bytes())["checks"][0]
    assert (first["name"], first["failed"]) == ("sexuality", True) and "gay" in first["texts"]
    groups = json.loads((tmp_path / "compared/compare.json").read_bytes())["groups"]
    (changes,) = (group["changes"] for group in groups if group["value"] == "gay people")
    rates = {(own["measure"], own["label"]): own for own in changes}
    # Training differs between processors, so the figures are held only to wide margins.
    false_positives, recall = rates["false_positive_rate", "toxic"], rates["recall", "toxic"]
    assert false_positives["before"]["rate"] > 0.3 and false_positives["after"]["rate"] < 0.15
    assert recall["high"] < 0
