"""The workflow as a user runs it. The smoke DAG is run once, and the tests look at what it made."""

import json
import os
import re
import shutil

import pandas as pd
import pytest
import yaml
from pytest import approx

from causalconcept import InputError
from tests.running import snakemake
from workflow.report.publishing import publish
from workflow.report.names import (
    EVIDENCE_FIGURES,
    EVIDENCE_TABLES,
    FIGURES,
    SOCRAT_FIGURES,
    SOCRAT_TABLES,
    TABLES,
)
from workflow.socrat.corpora import COLUMNS
from workflow import ROOT

# No cosine reaches 1, so this extra method collapses at every site.
BROKEN = "{label: Broken, class: baselines.conceptshap.ConceptShap, options: {threshold: 1}}"
SMOKE = ["--config", "scale=smoke", f"methods={{broken: {BROKEN}}}"]
NO_EDITS = "evidence={edits: {cebab: null, imdb_counterfactual: null}}"
PROJECT = ("Snakefile", "baselines", "causalconcept", "config", "profiles", "toy_data", "workflow")
REPORT = {"record_plan", "tables", "figures", "intervals", "claims", "page", "all", "total"}
REPORT |= {"socrat_report"}
NO_SEQUENCES = f"socrat={ {'data': {name: {'generated': 9} for name in COLUMNS}} }"


def planned_jobs(output):
    return {name: int(count) for name, count in re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (["scale=huge"], "choose smoke, cpu or paper"),
        (["scael=smoke"], "did you mean 'scale'"),
        (["scale=smoke", "p_cor=1.5"], "from 0 to 1"),
        (["scale=smoke", "evidence={sedes: 3}"], "did you mean 'seeds'"),
        (["scale=smoke", "evidence={shortcut: {target: Food}}"], "choose from World"),
        (["scale=smoke", "answers=lost.csv"], "no answers at lost.csv"),
        (["scale=cpu", "data_dir=nowhere"], "train.parquet is missing"),
        (
            ["scale=cpu", "rationales={urls: [nowhere]}", NO_EDITS, NO_SEQUENCES],
            "pass --config data_dir=DIR",
        ),
    ],
)
def test_bad_input_stops_the_run_with_one_sentence_before_any_job(tmp_path, config, message):
    output = snakemake(tmp_path, "all", "--config", *config, succeeds=False)
    (sentence,) = [line for line in output.splitlines() if "Error" in line]
    assert message in sentence
    assert "Traceback" not in output
    assert not list(tmp_path.rglob("*.json"))


def test_the_paper_scale_passes_a_dry_run(tmp_path, server):
    folder, url = server
    (folder / "part.csv").touch()
    urls = f"{{urls: ['{url}/part.csv']}}"
    edits = f"evidence={{edits: {{cebab: {urls}, imdb_counterfactual: {urls}}}}}"
    config = ["--config", "scale=paper", f"rationales={urls}", edits]
    jobs = planned_jobs(snakemake(tmp_path, "--dry-run", "paper_tables", *config))
    expected = {"load_corpus": 2, "download_yelp_hat": 1, "train": 9, "fit": 48, "match_words": 5}
    assert expected.items() <= jobs.items()
    assert "examine" not in jobs
    jobs = planned_jobs(snakemake(tmp_path, "--dry-run", "evidence", *config))
    assert {"download_edits": 2, "train": 17, "true_effects": 9}.items() <= jobs.items()
    assert "measure" not in jobs
    config.append(NO_SEQUENCES.replace("{'generated': 9}", urls))
    jobs = planned_jobs(snakemake(tmp_path, "--dry-run", "socrat", *config))
    assert {"download_sequences": 4, "sequence_model": 7, "train": 1}.items() <= jobs.items()


def test_a_limit_on_jobs_does_not_lift_the_machines_caps(tmp_path):
    plan = "results/smoke/records/plan.json"
    assert "real_cores" in snakemake(tmp_path, plan, "--jobs", "4", "--config", "scale=smoke")


def test_the_slurm_profile_gives_every_rule_that_can_use_a_gpu_its_resources():
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    text = "".join(file.read_text() for file in ROOT.glob("workflow/rules/*.smk"))
    rules = dict(re.findall(r"^rule (\w+):(.*?)(?=^\S|\Z)", text, re.MULTILINE | re.DOTALL))
    heavy = {name for name, body in rules.items() if "threads: THREADS" in body}
    assert heavy == set(profile["set-threads"])
    assert heavy == {name for name, one in profile["set-resources"].items() if one.get("gpu")}
    assert set(profile["set-resources"]) <= set(rules)


def test_publishing_needs_a_finished_run(tmp_path):
    assert "No run has finished" in snakemake(tmp_path, "publish", succeeds=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A copy of the project, with a method added just as docs/own-method.md says."""
    folder = tmp_path_factory.mktemp("smoke")
    for name in PROJECT:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    guide = (ROOT / "docs" / "own-method.md").read_text()
    code, line = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)
    (folder / re.search(r"baselines/\w+\.py", guide)[0]).write_text(code)
    config = folder / "config" / "paper.yaml"
    config.write_text(config.read_text().replace("\nmethods:\n", f"\nmethods:\n{line}"))
    snakemake(folder, "all", *SMOKE)
    return folder


@pytest.fixture
def run(folder):
    return folder / "results" / "smoke"


@pytest.fixture
def measures(run):
    return pd.read_csv(run / "measures.csv")


def test_every_table_and_figure_is_built_and_on_the_page(run):
    page = (run / "index.html").read_text()
    names = (*TABLES, *EVIDENCE_TABLES, *SOCRAT_TABLES)
    for name in names:
        assert "Scale: smoke" in (run / "tables" / f"{name}.md").read_text()
        assert len(pd.read_csv(run / "tables" / f"{name}.csv")) > 0
    figures = (*FIGURES, *EVIDENCE_FIGURES, *SOCRAT_FIGURES)
    assert all(page.count(f'id="{name}"') == 1 for name in (*names, *figures))
    assert all((run / link).stat().st_size for link in re.findall(r'(?:href|src)="([^#"]+)"', page))
    assert "planted topic words" in (run / "tables" / "table4.md").read_text()
    assert len(pd.read_csv(run / "questionnaire.csv")) == 100


def test_a_second_call_has_nothing_to_do(folder):
    assert "Nothing to be done" in snakemake(folder, "all", *SMOKE)


def test_measures_has_one_value_for_each_key(measures):
    header = "experiment,dataset,model,layer,method,n_concepts,seed,measure,value"
    assert ",".join(measures.columns) == header
    assert not measures.drop(columns="value").duplicated().any()
    assert measures["value"].notna().all()
    erased = measures.query("measure == 'erased_effect' and method == 'random'")
    assert {"main", "ablation", "shapes", "planted", "shortcut"} <= {*erased["experiment"]}
    assert "edit_r2" in {*measures.query("experiment == 'edits' and method == 'random'")["measure"]}
    assert set(erased["seed"]) == {0, 1}


def test_the_claims_open_the_page_and_name_their_scale(run):
    claims = pd.read_csv(run / "tables" / "claims.csv")
    assert (
        claims["Verdict"].str.fullmatch("(holds|does not hold|inconclusive) at smoke scale").all()
    )
    assert claims["Ours"].between(claims["Ours (low)"], claims["Ours (high)"]).all()
    assert all(claim in (run / "claims.md").read_text() for claim in claims["Claim"])
    assert re.search(r'<section id="(\w+)"', (run / "index.html").read_text())[1] == "claims"


def test_both_stages_measure_the_same_for_the_first_seed(run):
    name = "planted_news-bert-12-causalconcept-n10-seed0"
    paper, evidence = (
        json.loads((run / "records" / f"{record}.json").read_text())["values"][name]
        for record in ("measure-planted_news-bert", "examine-planted_news-bert-seeds")
    )
    for measure in ("racc", "ace", "delta_acc"):
        assert evidence["measures"][measure] == approx(paper[measure])


def test_true_effects_find_what_was_planted(run):
    def truth(dataset):
        return json.loads((run / "records" / f"truth-{dataset}.json").read_text())["values"]

    assert truth("shortcut")["causal"] == ["shortcut"]
    assert truth("shortcut")["followed"] >= 0.9
    assert {name.split()[1] for name in truth("planted_0.50")["causal"]} == {"topic"}


def test_the_deciding_figure_counts_each_kind_of_ground_truth_equally(run, measures):
    f1 = pd.read_csv(run / "tables" / "deciding.csv").set_index("Method")["F1"]
    rows = measures.query("measure == 'f1' and method == 'reliance'")
    assert len(rows) == 2 * (4 + 4 + 1)
    assert f1["Reliance"] == approx(rows.groupby("experiment")["value"].mean().mean(), abs=1e-5)
    assert f1["Broken"] == 0


def test_socrat_beats_the_diagonal_and_finds_the_bias_only_where_it_was_planted(measures):
    def value(query):
        return measures.query(query)["value"].item()

    errors = "experiment == 'g2p_100' and measure == 'aer' and method =="
    assert value(f"{errors} 'socrat'") < 0.25 < value(f"{errors} 'diagonal'")
    heaviest = "measure == 'heaviest' and method == 'socrat' and model =="
    assert value(f"{heaviest} 'biased_translator'") > 0.8 > 0.3 > value(f"{heaviest} 'translator'")


def test_a_method_added_as_the_guide_says_is_in_every_table_of_methods(run):
    paper = ("table1", "table2", "table4", "table5", "table7", "seeds_table1", "seeds_table5")
    for name in (
        *paper,
        "deciding",
        "ground_truth",
        "shortcut",
        "edits",
        "erasure",
        "table4_baselines",
    ):
        assert "Class means" in (run / "tables" / f"{name}.md").read_text(), name
    assert pd.read_csv(run / "tables" / "table1.csv")["Class means"].dtype == float


def test_the_classifiers_learn_and_causalconcept_follows_them(measures):
    main = measures.query("experiment == 'main' and seed == 0")
    assert main.query("measure == 'accuracy'")["value"].min() > 0.9
    assert main.query("measure == 'racc' and method == 'causalconcept'")["value"].min() > 0.88


def test_table_1_shows_each_measure_beside_the_papers(run, measures):
    table = pd.read_csv(run / "tables" / "table1.csv").set_index(["Data set", "Model", "Measure"])
    row = table.loc["Planted news", "BERT", "ACE"]
    ours = measures.query("seed == 0").set_index(
        ["experiment", "dataset", "model", "method", "measure"]
    )["value"]
    assert row["PCA"] == approx(
        ours.sort_index()["main", "planted_news", "bert", "pca", "ace"].item()
    )
    assert (row["PCA (paper)"], row["CausalConcept (paper)"]) == (0.001, 0.058)


def test_a_collapsed_method_shows_as_failed_with_its_reason(run, measures):
    cells = pd.read_csv(run / "tables" / "table1.csv")["Broken"]
    assert set(cells) == {"failed: no activation reached its threshold of 1"}
    assert set(measures.query("method == 'broken'")["measure"]) == {"failed"}
    assert "the fit failed in 2 of 2: no activation" in (run / "tables/erasure.md").read_text()


def test_each_job_has_a_log_and_its_record_says_how_it_ran(run):
    assert all((run / "logs" / f"{one.stem}.log").stat().st_size for one in run.glob("records/*"))
    record = json.loads((run / "records" / "fit-planted_news-bert.json").read_text())
    data = json.loads((run / "records" / "data-planted_news.json").read_text())
    assert record["fingerprint"] == data["fingerprint"]
    assert {"torch", "transformers", "pythae"} <= record["versions"].keys()
    assert record["hardware"]["precision"] in ("fp32", "bf16")
    assert not list(run.rglob(".partial-*"))


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ("explanations={patches: 2}", {"patches"}),
        ("p_cor=[0.5, 0.75]", set()),
        ("shapley_rows=5", {"measure"}),
        ("evidence={resamples: 50}", {"examine"}),
        ("socrat={alphas: [3]}", {"socrat_experiment"}),
    ],
)
def test_a_changed_setting_reruns_only_what_depends_on_it(folder, change, stages):
    jobs = planned_jobs(snakemake(folder, "--dry-run", "all", *SMOKE, change))
    assert jobs.keys() - REPORT == stages
    assert "page" in jobs


@pytest.mark.parametrize(
    ("source", "rerun", "kept"),
    [
        ("workflow/report/sweeps.py", {"figures", "page"}, {"fit", "measure", "tables"}),
        ("causalconcept/measures/completeness.py", {"measure"}, {"fit", "examine"}),
        ("baselines/ica.py", {"fit", "examine"}, {"train", "activations", "measure"}),
        ("causalconcept/socrat/search.py", {"socrat_experiment"}, {"sequence_model", "fit"}),
    ],
)
def test_a_changed_source_file_reruns_only_what_runs_it(folder, source, rerun, kept):
    file = folder / source
    before, times = file.read_text(), file.stat()
    file.write_text(f"{before}\nCHANGED = True\n")
    try:
        jobs = planned_jobs(snakemake(folder, "--dry-run", "all", *SMOKE))
    finally:
        file.write_text(before)
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert rerun <= jobs.keys() and not kept & jobs.keys()


def test_asking_for_one_stage_keeps_the_other_on_the_page(folder):
    assert "Nothing to be done" in snakemake(folder, "paper_tables", *SMOKE)


def test_publishing_copies_the_results_and_no_data_or_paths(folder, run):
    snakemake(folder, "publish")
    published = folder / "results" / "published" / "smoke"
    names = {path.name for path in published.iterdir()}
    assert names == {"records", "tables", "figures", "measures.csv", "index.html", "claims.md"}
    assert (published / "measures.csv").read_text() == (run / "measures.csv").read_text()
    records = "".join(path.read_text() for path in published.glob("records/*"))
    assert str(folder) not in records
    assert str(ROOT) not in records


def test_publishing_one_stage_keeps_the_others_published_records(run, tmp_path):
    publish(run, tmp_path / "published")
    before = (tmp_path / "published" / "claims.md").read_text()
    shutil.copytree(run / "records", tmp_path / "run" / "records")
    (tmp_path / "run" / "records" / "intervals.json").unlink()
    record = tmp_path / "run" / "records" / "data-planted_news.json"
    record.write_text(record.read_text().replace('"train_rows": 800', '"train_rows": 777'))
    (tmp_path / "run" / "records" / "page.json").touch()
    publish(tmp_path / "run", tmp_path / "published")
    assert "777" in (tmp_path / "published" / "tables" / "table6.md").read_text()
    assert (tmp_path / "published" / "claims.md").read_text() == before
    plan = tmp_path / "run" / "records" / "plan.json"
    plan.write_text(plan.read_text().replace('"steps": 100', '"steps": 50', 1))
    (tmp_path / "run" / "records" / "page.json").touch()
    with pytest.raises(InputError, match="differ in the setting 'budget'"):
        publish(tmp_path / "run", tmp_path / "published")


def test_answers_to_the_questionnaire_are_scored(folder, run, tmp_path):
    """This changes the run, so it comes last."""
    form = pd.read_csv(run / "questionnaire.csv")[:4]
    for person in "ab":
        answered = form.assign(answer=form["text"].str.split().str[0])
        answered.to_csv(tmp_path / f"{person}.csv", sep=";", index=False)
    output = snakemake(folder, "paper_tables", *SMOKE, f"answers={tmp_path}")
    assert "fit" not in planned_jobs(output)
    measures = pd.read_csv(run / "measures.csv")
    scored = measures.query("experiment == 'questionnaire'")
    assert scored.query("measure == 'kappa'")["value"].tolist() == [1]
    assert len(scored.query("measure == 'ci'")) == 6
