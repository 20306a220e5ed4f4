"""The docs' examples on the real models that they name, which are downloaded."""

import os
import re
import subprocess
import sys

import pytest

from workflow.sources import ROOT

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
