"""What a release's users have: its configs, records and own methods. The files never change."""

import io
import re
import tarfile
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest
import yaml

from causalconcept.concepts.contract import Budget
from causalconcept.measures.effects import measure_effects
from tests.helpers import planted_clusters
from tests.running import snakemake
from workflow.config.fields import merge
from workflow.config.loading import load_config
from workflow.experiments.leaderboard import LEADERBOARD
from workflow.experiments.plan import Plan
from workflow.experiments.stages import OUTPUTS_OF_ALL
from workflow.jobs.startup import choose_scale
from workflow.report.outputs import OUTPUTS
from workflow.report.page import write_page

RELEASE = Path(__file__).parent / "stored" / "71700db"
# The stored runs have no records of this stage.
LATER = set(LEADERBOARD.outputs)


@pytest.mark.parametrize("scale", ["smoke", "cpu", "paper"])
def test_its_configs_give_the_same_runs_and_their_classes_import(scale):
    paper, own = (
        yaml.safe_load((RELEASE / f"{name}.yaml").read_text()) for name in ("paper", scale)
    )
    plan = Plan(load_config(scale, merge(paper, own)))
    sizes = [len(plan.runs["paper_tables"][name]) for name in ("main", "ablation", "shapes")]
    assert sizes == [30, 5, 6]
    entries = (*plan.config.models.values(), *plan.config.all_methods.values())
    assert all(isinstance(resolve_name(entry.class_path), type) for entry in entries)


def test_its_records_give_the_measures_that_it_wrote(tmp_path):
    with tarfile.open(RELEASE / "smoke-run.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    wanted = (tmp_path / "measures.csv").read_text()
    write_page(tmp_path, set(OUTPUTS_OF_ALL) - LATER, tmp_path / "again")
    assert (tmp_path / "again/measures.csv").read_text() == wanted
    assert len(pd.read_csv(io.StringIO(wanted))) > 7000


def test_records_of_real_data_give_the_measures_that_were_published(stored_run, tmp_path):
    write_page(stored_run, set(OUTPUTS) - LATER, tmp_path)
    assert (tmp_path / "measures.csv").read_text() == (stored_run / "measures.csv").read_text()


def test_the_method_that_it_taught_still_fits():
    names = {"__name__": __name__}
    exec((RELEASE / "class_means.py.txt").read_text(), names)
    data, head, _ = planted_clusters(80, 0)
    concepts = names["ClassMeans"](power=2).fit(data, head, 4, Budget(1), 0)
    assert measure_effects(concepts, head, data).racc == 1


def test_its_targets_are_there(tmp_path):
    listed = snakemake(tmp_path, "--list-target-rules", "--config", "scale=smoke").split()
    stages = {"all", "paper_tables", "evidence", "socrat", "publish"}
    steps = {"tables", "figures", "claims", "socrat_report", "page", "questionnaire", "intervals"}
    assert stages | steps <= set(listed)


def test_its_profiles_sizes_reach_the_rule_that_replaced_theirs(tmp_path):
    sizes = ["--set-resources", "examine:runtime=777", "--quiet", "host"]
    output = snakemake(tmp_path, "--dry-run", "table3", *sizes, "--config", "scale=smoke")
    assert re.search(r"rule evaluate:(?:(?!\n\n).)*runtime=777", output, re.DOTALL)


def test_the_scale_that_it_chose_still_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results").mkdir()
    (tmp_path / "results/scale.txt").write_text("smoke\n")
    assert choose_scale({}, ["0"])[0] == "smoke"
