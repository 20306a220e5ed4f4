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

pytestmark = pytest.mark.skipif(not os.getenv("FULL_TESTS"), reason="downloads models")


def python(folder, *arguments):
    online = {**os.environ, "HF_HUB_OFFLINE": "0", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=online, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_finds_its_shortcut_and_prints_what_it_says(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    printed = python(tmp_path, "-c", code)
    assert re.search(r"NEGATIVE +iraq afghanistan", printed)
    said, got = (
        [float(one) for one in re.findall(r"[\d.]+", text[text.index("before: gap") :])[:6]]
        for text in (page, printed)
    )
    assert got == pytest.approx(said, abs=0.02)
    assert (tmp_path / "why/report.html").is_file()


def test_socrats_command_links_the_words_of_t5s_translation(tmp_path):
    page = (ROOT / "docs/socrat.md").read_text(encoding="utf-8")
    command = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].replace("\\\n", "")
    python(tmp_path, "-m", *shlex.split(command))
    found = json.loads((tmp_path / "why/explanation.json").read_text(encoding="utf-8"))
    sources = pd.DataFrame(found["weights"], found["input"], found["output"]).idxmax()
    assert sources[["voiture", "rouge"]].tolist() == ["car", "red"]
