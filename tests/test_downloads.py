"""The docs' examples on the real models that they name, which are downloaded."""

import json
import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from workflow import ROOT

pytestmark = [
    pytest.mark.network,
    pytest.mark.skipif(not os.getenv("FULL_TESTS"), reason="downloads models"),
]


def python(folder, *arguments):
    online = {**os.environ, "HF_HUB_OFFLINE": "0", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=online, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_socrats_command_links_the_words_of_t5s_translation(tmp_path):
    page = (ROOT / "docs/socrat.md").read_text(encoding="utf-8")
    command = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].replace("\\\n", "")
    python(tmp_path, "-m", *shlex.split(command))
    found = json.loads((tmp_path / "why/explanation.json").read_text(encoding="utf-8"))
    sources = pd.DataFrame(found["weights"], found["input"], found["output"]).idxmax()
    assert sources[["voiture", "rouge"]].tolist() == ["car", "red"]
