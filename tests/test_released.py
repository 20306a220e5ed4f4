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
from tests.helpers import planned, planted_clusters
from tests.running import snakemake
from workflow.benchmark import STAGES
from workflow.config.fields import merge
from workflow.config.loading import recorded
from workflow.jobs.records import read_record
from workflow.report.building import Report
from workflow.report.page import write_page

STORED = Path(__file__).parent / "stored"
RELEASE = STORED / "71700db"


@pytest.mark.slow
@pytest.mark.parametrize("release", ["71700db", "a56d187"])
@pytest.mark.parametrize("scale", ["smoke", "cpu", "paper"])
def test_its_configs_give_the_same_runs_and_their_classes_import(release, scale, capsys):
    paper, own = (
        yaml.safe_load((STORED / release / f"{name}.yaml").read_text()) for name in ("paper", scale)
    )
    plan = planned(scale, merge(paper, own))
    assert "retired: evidence.default_method, evidence.encoder_layer" in capsys.readouterr().err
    sizes = [len(plan.runs["paper_tables"].runs[name]) for name in ("main", "ablation", "shapes")]
    assert sizes == [30, 5, 6]
    config = plan.config
    entries = (*config.models.values(), *config.all_methods.values(), config.leaderboard.encoder)
    assert all(isinstance(resolve_name(entry.class_path), type) for entry in entries)


def measures_again(run, out):
    report = Report(run, STAGES)
    write_page(report, report.available(), out)
    return (out / "measures.csv").read_text()


@pytest.mark.slow
def test_its_records_give_the_measures_that_it_wrote(tmp_path):
    with tarfile.open(RELEASE / "smoke-run.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    wanted = (tmp_path / "measures.csv").read_text()
    assert measures_again(tmp_path, tmp_path / "again") == wanted
    assert len(pd.read_csv(io.StringIO(wanted))) > 7000


@pytest.mark.slow
@pytest.mark.parametrize("fixture", ["stored_run", "released_run"])
def test_records_of_real_data_give_the_measures_that_were_published(fixture, request, tmp_path):
    run = request.getfixturevalue(fixture)
    assert measures_again(run, tmp_path) == (run / "measures.csv").read_text()
    assert {"f1", "edit_r2"} <= {*pd.read_csv(tmp_path / "measures.csv")["measure"]}


def test_records_that_name_the_removed_engine_open(released_run):
    settings = read_record(released_run / "records/plan_budgets.json")["settings"]
    settings["budget"]["engine"] = settings["budgets"]["engine"] = "cuda_graph"
    config = recorded(STAGES.by_name["budgets"].config, settings)
    assert config.budget.engine == config.budgets.engine == "stacked"


def test_the_method_that_it_taught_still_fits():
    names = {"__name__": __name__}
    exec((RELEASE / "class_means.py.txt").read_text(), names)
    data, head, _ = planted_clusters(80, 0)
    concepts = names["ClassMeans"](power=2).fit(data, head, 4, Budget(1), 0)
    assert measure_effects(concepts, head, data).racc == 1


@pytest.mark.slow
def test_its_targets_are_there(tmp_path):
    listed = snakemake(tmp_path, "--list-target-rules", "--config", "scale=smoke").split()
    stages = {"all", "paper_tables", "evidence", "socrat", "publish"}
    steps = {"tables", "figures", "claims", "socrat_report", "page", "questionnaire", "intervals"}
    later = {"leaderboard", "budgets", "steps", "causal_weight", "estimate", "table7", "layers"}
    assert stages | steps | later <= set(listed)


@pytest.mark.slow
def test_a_profile_may_still_name_rules_that_are_gone(tmp_path):
    sizes = ["--set-resources", "true_effects:runtime=9", "evaluate:runtime=777", "--quiet", "host"]
    output = snakemake(tmp_path, "--dry-run", "table3", *sizes, "--config", "scale=smoke")
    assert re.search(r"rule evaluate:(?:(?!\n\n).)*runtime=777", output, re.DOTALL)
