"""docs/extending.md from the wheel in an empty folder, and what is said of a bad method."""

import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from causalconcept import InputError
from causalconcept.cli.methods import load_method
from causalconcept.concepts.estimator_checks import check_method
from tests.running import planned_jobs
from workflow import ROOT

GUIDE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
CODE = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]
_, *COMMAND = shlex.split(re.search(r"^causalconcept evaluate .*smoke", GUIDE, re.MULTILINE)[0])
FILE = COMMAND[1].partition(":")[0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("an outsider's folder")


@pytest.fixture(scope="module")
def evaluate(site, folder):
    def run(code, status=0):
        (folder / FILE).write_text(code)
        variables = os.environ | {"PYTHONPATH": str(site), "HF_HOME": str(folder / "no_cache")}
        command = [sys.executable, "-P", "-m", "causalconcept", *COMMAND]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        table = pd.read_csv(folder / "results/smoke/tables/leaderboard.csv").set_index("Method")
        return table, done

    return run


@pytest.mark.slow
def test_the_guides_method_gets_a_row_beside_the_others(evaluate, folder):
    table, done = evaluate(CODE)
    scores = table["Causal score"]
    assert {"Oracle", "Knockout", "PCA", "ClassMeans"} <= {*table.index}
    assert scores["Oracle"] > 0.5 > 0.25 > scores["Random, variance-matched"]
    assert 0 <= scores["ClassMeans"] < scores["Oracle"]
    assert "ClassMeans" in done.stdout
    assert "ClassMeans" in (folder / "results/smoke/index.html").read_text()
    assert (
        '"power": 2'
        in (
            folder / "results/smoke/records/search-own_classmeans-dev_shortcut_word.json"
        ).read_text()
    )


@pytest.mark.slow
def test_the_class_of_the_first_release_works_and_an_edit_reruns_only_its_own_fits(evaluate):
    before, _ = evaluate(CODE)
    table, done = evaluate((ROOT / "tests/stored/71700db/class_means.py.txt").read_text())
    jobs = planned_jobs(done.stderr)
    assert jobs == {"leaderboard_search": 3, "leaderboard_score": 3, "table": 1, "total": 7}
    assert table.drop("ClassMeans").equals(before.drop("ClassMeans"))
    assert 0 <= table["Causal score"]["ClassMeans"] <= 1


@pytest.mark.slow
def test_a_method_that_gives_nan_gets_a_failed_row_and_a_log(evaluate, folder):
    table, done = evaluate(CODE.replace("+ self.mean", "+ self.mean * torch.nan"), status=1)
    reason = table["Causal score"]["ClassMeans"]
    assert "decode gives NaN" in reason and "ClassMeans failed" in done.stderr
    log = folder / "results/smoke" / re.search(r"logs/\S+\.log", reason)[0]
    assert "Traceback" in log.read_text()
    assert float(table["Causal score"]["Oracle"]) > 0.5


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def run(code, given="mine.py:ClassMeans"):
        (tmp_path / "mine.py").write_text(code)
        return load_method(given)

    yield run
    for name in ("mine", "my_helpers"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "return Means(mean, offsets[:n_concepts] / len(train))",
            "return offsets",
            "not a Concepts",
        ),
        ("    @property\n", "", "add @property"),
        (
            "return self.offsets\n",
            "return self.offsets.T\n",
            r"directions gives the shape \[32, 4\]",
        ),
        ("scores @ self.offsets + self.mean", "scores", "decode gives the shape"),
        ("scores @ self.offsets + self.mean", "(scores @ self.offsets).numpy()", "not a torch"),
        ("scores @ self.offsets + self.mean", "(scores @ self.offsets).double()", "float64"),
        ("(values - self.mean) @", "values.sub_(self.mean) @", "encode changes the tensor"),
        ("offsets[:n_concepts]", "offsets.repeat(3, 1)", "12 concepts where 10"),
        ("power: float = 1.0", "power: float", "default for each field"),
        ("def fit(", "def train(", "needs a method fit"),
        ('{"power": 2}', '{"powr": 2}', "powr"),
        ('{"power": 2}', '{"power": 2}, {"power": 3}', "at most 2"),
    ],
)
def test_a_breach_of_the_contract_is_named(load, tmp_path, old, new, cause):
    assert old in CODE
    with pytest.raises(InputError, match=cause):
        check_method(load(CODE.replace(old, new)).kind, tmp_path / "log")


@pytest.mark.parametrize("line", ["1 / 0", "raise SystemExit(3)"])
def test_a_crash_on_made_up_activations_is_logged(load, tmp_path, line):
    method = load(CODE.replace("mean, offsets = train.mean(), 0", line))
    assert check_method(method.kind, tmp_path / "log").startswith("ClassMeans failed with")
    assert line in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("code", "given", "cause"),
    [
        (CODE, "mine.py", "name the method's class"),
        (CODE, "yours.py:ClassMeans", "no file yours.py"),
        (CODE, "mine.py:Means", "try ClassMeans"),
        (CODE, "baselines.mine:ClassMeans", "its own module called 'baselines'"),
        ("import nothing_at_all", "mine:ClassMeans", "No module named 'nothing_at_all'"),
        ("def", "mine.py:ClassMeans", "SyntaxError"),
    ],
    ids=range(6),
)
def test_a_method_that_cannot_be_loaded_says_why(load, code, given, cause):
    with pytest.raises(InputError, match=cause):
        load(code, given)


def test_the_files_that_it_imports_count_as_the_method(load, tmp_path):
    (tmp_path / "my_helpers.py").write_text("import colorsys")
    method = load(f"import my_helpers\n{CODE}", "mine:ClassMeans")
    assert method.entry["files"] == [str(tmp_path / name) for name in ("mine.py", "my_helpers.py")]
    assert check_method(method.kind, tmp_path / "log") is None
