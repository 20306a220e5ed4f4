"""The workflow as a user runs it. The smoke DAG is run once, and the tests look at what it made."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

from tests.running import planned_jobs, snakemake
from workflow import ROOT
from workflow.benchmark import STAGES
from workflow.paper.verdicts import OBJECTIONS, UNDECIDED
from workflow.report.archives import read_archive
from workflow.report.building import Report

pytestmark = pytest.mark.slow
OUTPUTS, OUTPUTS_OF_ALL = STAGES.outputs, STAGES.outputs_of_all
# No cosine reaches 1, so this extra method collapses at every site.
BROKEN = "{label: Broken, class: baselines.conceptshap.ConceptShap, options: {threshold: 1}}"
SMOKE = ["--config", "scale=smoke", f"methods={{broken: {BROKEN}}}"]
PROJECT = ("Snakefile", "baselines", "causalconcept", "config", "profiles", "toy_data", "workflow")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A copy of the project, with a method and a table added just as docs/extending.md says."""
    folder = tmp_path_factory.mktemp("smoke")
    for name in PROJECT:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    guide = (ROOT / "docs" / "extending.md").read_text()
    code, builder, entry = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    (folder / re.search(r"baselines/\w+\.py", guide)[0]).write_text(code)
    line = re.search(r"```yaml\n(  class_means.*?)```", guide, re.DOTALL)[1]
    for file, place, added in (
        ("config/paper.yaml", "\nmethods:\n", line),
        ("workflow/paper/stages.py", "\n_METHODS = (\n", entry.splitlines(keepends=True)[1]),
        ("workflow/paper/extra_tables.py", "import Cell, Number, Table\n", builder),
    ):
        (folder / file).write_text((folder / file).read_text().replace(place, place + added))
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
    for name in (name for name in OUTPUTS_OF_ALL if not OUTPUTS[name].is_figure):
        assert "Scale: smoke" in (run / "tables" / f"{name}.md").read_text()
        assert len(pd.read_csv(run / "tables" / f"{name}.csv")) > 0
    in_order = [name for stage in STAGES.page_order if stage.in_all for name in stage.outputs]
    in_order.sort(key=lambda name: not name.startswith("claims"))
    in_order.insert(in_order.index("table1"), "erased_effects")
    assert in_order[:2] == ["claims_figure", "claims"]
    assert re.findall(r'<section id="(\w+)"', page) == in_order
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
    assert {"main", "ablation", "shapes", "masking", "concept_count"} <= {*erased["experiment"]}
    assert set(erased["seed"]) == {0, 1}


def test_a_claims_figure_and_verdict_follow_from_the_measures(run, measures):
    claims = pd.read_csv(run / "tables" / "claims.csv").set_index("Claim")
    ablation = measures.query("experiment == 'ablation' and measure == 'ace'")
    ace = ablation.groupby("method")["value"].mean()
    needed = claims.loc["The causality loss is needed"]
    assert needed["Ours"] == approx(ace["causalconcept"] - ace["no_causality_loss"], abs=2e-6)
    assert needed["Ours (low)"] < needed["Ours"] < needed["Ours (high)"]
    above = (claims["Threshold"] < claims[["Ours (low)", "Ours (high)"]].T).sum()
    verdicts = above.map({0: "does not hold", 1: "inconclusive", 2: "holds"}) + " at smoke scale"
    verdicts[(above == 1) & (claims["Ours (high)"] < claims["Paper"])] = "too small at smoke scale"
    overruled = [f"{verdict} at smoke scale" for verdict in OBJECTIONS]
    by_interval = claims["Verdict"].replace(overruled, "holds at smoke scale")
    assert verdicts.nunique() >= 3 and verdicts.tolist() == by_interval.tolist()
    is_open = claims["Verdict"].str.startswith(UNDECIDED)
    assert claims["To decide it"].notna().tolist() == is_open.tolist()
    assert (run / "claims.md").read_text() == (run / "tables/claims.md").read_text()


def test_every_method_has_a_resampled_ace_and_table_4_a_random_row(measures):
    main = measures.query("experiment == 'main'")
    zeroed, resampled = (main[main["measure"] == name] for name in ("ace", "ace_resampled"))
    assert {"random", "pca", "causalconcept_released"} <= {*resampled["method"]}
    assert len(zeroed) == len(resampled) and (resampled["value"] > 0).all()
    assert len(measures.query("experiment == 'human' and method == 'random'")) == 3


def test_the_relevance_rule_finds_the_words_of_a_known_concept(run):
    found = json.loads((run / "records/known_concepts-planted_news.json").read_text())["values"]
    assert found["own"][0] > found["other"][0]


def test_both_stages_measure_the_same_for_the_first_seed(run):
    name = "planted_news-bert-12-causalconcept-n10-seed0"
    paper, evidence = (
        json.loads((run / "records" / f"evaluate-{job}.json").read_text())["values"][name]
        for job in (
            "paper_tables-planted_news-bert-12-all-seed0",
            "evidence-planted_news-bert-12-all-seed0to1",
        )
    )
    for measure in ("racc", "ace", "delta_acc"):
        assert evidence[measure] == approx(paper[measure])


def test_the_true_effects_find_what_was_planted(run):
    def causal(task):
        seeds = json.loads((run / "records" / f"task-{task}.json").read_text())["values"]
        return {name.split()[-1] for seed in seeds.values() for name in seed["causal"]}

    assert causal("shortcut_word") == {"shortcut"}
    assert "topic" in causal("planted_0.75")


def test_a_table_added_as_the_guide_says_has_the_measures(run, measures):
    table = pd.read_csv(run / "tables/erased_effects.csv").query("Method == 'PCA'")
    rows = measures.query("experiment == 'main' and method == 'pca' and seed == 0")
    expected = rows.query("measure == 'erased_effect'")["value"]
    assert len(table) == 6
    assert table["Erased effect"].astype(float).tolist() == approx(expected.tolist())


def test_the_causal_score_is_the_mean_over_the_kinds_of_task_that_count(run, measures):
    table = pd.read_csv(run / "tables" / "leaderboard.csv").set_index("Method")["Causal score"]
    rows = measures.query("experiment == 'leaderboard' and measure == 'causal_score'")
    assert {*rows["seed"]} == {0, 1}
    scores = rows.pivot_table("value", "dataset", "method")
    counted = scores[scores["oracle"] - scores[["random", "random_mixture"]].max(axis=1) >= 0.25]
    assert 0 < len(counted) < len(scores)
    assert table["Knockout"] == approx(counted["knockout"].mean())
    assert table["Broken"] == 0 and "had no result" in (run / "tables/leaderboard.md").read_text()
    words = pd.read_csv(run / "tables" / "word_scores.csv").set_index("Word scores")
    assert (words["Average precision"].drop("Random") > words["Average precision"]["Random"]).all()


def test_a_word_list_solves_a_shortcut_of_one_word(measures):
    rows = measures.query("method == 'lookup'")
    assert "shapes_0.75" not in {*rows["dataset"]}
    found = rows.query("dataset == 'shortcut_word'").groupby("measure")["value"].min()
    assert found["causal_score"] > 0.9 and found["detection"] > 0.9


def test_socrat_beats_the_diagonal_and_finds_the_bias_only_where_it_was_planted(measures):
    def value(query):
        return measures.query(query)["value"].item()

    errors = "experiment == 'g2p_100' and measure == 'aer' and method =="
    assert value(f"{errors} 'socrat'") < 0.25 < value(f"{errors} 'diagonal'")
    heaviest = "measure == 'heaviest' and method == 'socrat' and model =="
    assert value(f"{heaviest} 'biased_translator'") > 0.8 > 0.3 > value(f"{heaviest} 'translator'")


def test_wider_sampling_from_the_vae_drops_the_planted_word_more_often(run):
    table = pd.read_csv(run / "tables" / "socrat_sampling.csv").set_index("α")
    assert table.loc[16, "Samples without “However”"] > table.loc[1, "Samples without “However”"]


def test_a_method_added_as_the_guide_says_is_in_every_table_of_methods(run):
    paper = ("table1", "table2", "table4", "table5", "table7", "seeds_table1", "seeds_table5")
    for name in (*paper, "leaderboard", "erasure", "table4_baselines"):
        assert "Class means" in (run / "tables" / f"{name}.md").read_text(), name
    assert pd.read_csv(run / "tables" / "table1.csv")["Class means"].dtype == float


def test_the_classifiers_learn_and_causalconcept_follows_them(measures):
    main = measures.query("experiment == 'main' and seed == 0")
    assert main.query("measure == 'accuracy'")["value"].min() > 0.9
    assert main.query("measure == 'racc' and method == 'causalconcept'")["value"].min() > 0.88


def test_the_papers_values_stand_beside_the_shapes_and_not_the_planted_texts(run, measures):
    table = pd.read_csv(run / "tables" / "table1.csv").set_index(["Data set", "Model", "Measure"])
    row = table.loc["Planted news", "BERT", "ACE"]
    ours = measures.query("seed == 0").set_index(
        ["experiment", "dataset", "model", "method", "measure"]
    )["value"]
    assert row["PCA"] == approx(
        ours.sort_index()["main", "planted_news", "bert", "pca", "ace"].item()
    )
    assert not table.columns.str.contains("paper").any()
    assert pd.read_csv(run / "tables" / "table5.csv")["ACE (paper)"].notna().sum() == 6


def test_a_collapsed_method_shows_as_failed_with_its_reason(run, measures):
    cells = pd.read_csv(run / "tables" / "table1.csv")["Broken"]
    assert set(cells) == {"failed: no activation reached its threshold of 1"}
    broken = measures.query("method == 'broken' and experiment != 'leaderboard'")
    assert set(broken["measure"]) == {"failed"}
    assert "the fit failed in 2 of 2: no activation" in (run / "tables/erasure.md").read_text()


def test_each_job_has_a_log_and_its_record_says_how_it_ran(run):
    assert all((run / "logs" / f"{one.stem}.log").stat().st_size for one in run.glob("records/*"))
    record = json.loads(
        (run / "records" / "fit-paper_tables-planted_news-bert-12-all-seed0.json").read_text()
    )
    data = json.loads((run / "records" / "data-planted_news.json").read_text())
    assert record["fingerprint"] == data["fingerprint"]
    assert {"torch", "transformers", "pythae"} <= record["versions"].keys()
    assert record["hardware"]["precision"] in ("fp32", "bf16")
    assert not list(run.rglob(".partial-*"))


def rerun(folder, *changes):
    """The kinds of record that a dry run would make again, and the rules of its other jobs."""
    output = snakemake(folder, "--dry-run", "all", "--quiet", "host", *SMOKE, *changes)
    made = set(re.findall(r"^ +output: .*records/([a-z_]+)", output, re.MULTILINE))
    return {step for step in made if not step.startswith("plan")}, planned_jobs(output)


@pytest.mark.parametrize(
    ("change", "steps"),
    [
        ("explanations={patches: 2}", {"patches"}),
        ("p_cor=[0.5, 0.75]", set()),
        ("shapley_rows=5", {"completeness"}),
        ("evidence={resamples: 50}", {"evaluate", "match_human", "known_concepts"}),
        ("socrat={alphas: [3]}", {"samples", "sampling"}),
    ],
)
def test_a_changed_setting_reruns_only_what_depends_on_it(folder, change, steps):
    made, jobs = rerun(folder, change)
    assert made - {"intervals", "intervals_shapes", "intervals_layers"} == steps
    assert "page" in jobs


@pytest.mark.parametrize(
    ("source", "steps", "rules"),
    [
        ("workflow/paper/sweeps.py", set(), {"figure": 3, "page": 1}),
        ("causalconcept/measures/completeness.py", {"completeness"}, {}),
        ("causalconcept/socrat/local_search.py", {"examples", "samples"}, {}),
        (
            "baselines/ica.py",
            {"fit", "evaluate", "match_human", "intervals", "intervals_shapes"}
            | {"search", "score"},
            {},
        ),
    ],
)
def test_a_changed_source_file_reruns_only_what_runs_it(folder, source, steps, rules):
    with appended(folder / source, "\nCHANGED = True\n"):
        made, jobs = rerun(folder)
    assert made == steps and rules.items() <= jobs.items()


def test_asking_for_one_table_again_keeps_the_rest_on_the_page(folder, run):
    page = (run / "index.html").read_text()
    (run / "tables/table3.md").unlink()
    assert planned_jobs(snakemake(folder, "table3", *SMOKE)) == {
        "table": 1,
        "table3": 1,
        "total": 2,
    }
    assert (run / "index.html").stat().st_mtime >= (run / "tables/table3.md").stat().st_mtime
    assert (run / "index.html").read_text() == page


def test_the_claims_are_judged_again_once_a_stage_that_they_consult_has_changed(folder, run):
    snakemake(folder, "claims", *SMOKE)
    assert "Nothing to be done" in snakemake(folder, "--dry-run", "claims", *SMOKE)
    (run / "tables/leaderboard.csv").touch()
    assert planned_jobs(snakemake(folder, "--dry-run", "claims", *SMOKE))["table"] == 1
    assert planned_jobs(snakemake(folder, "all", *SMOKE))["claims_file"] == 1


def test_the_evidence_is_out_of_date_once_a_classifier_of_the_papers_is_trained_again(
    run, tmp_path
):
    shutil.copytree(run, copy := tmp_path / "run", ignore=shutil.ignore_patterns("work"))
    assert set(Report(copy, STAGES).up_to_date()) == set(OUTPUTS_OF_ALL)
    (copy / "records/train-planted_reviews-bert.json").touch()
    built = set(Report(copy, STAGES).up_to_date())
    assert {"table3", "socrat_g2p"} <= built
    assert not {"table1", "claims", "seeds_table1", "table4_baselines"} & built


def test_a_stage_is_published_alone_with_what_the_docs_link_to_and_no_paths(folder, run):
    published = folder / "results" / "published" / "smoke"

    def files():
        return {str(file.relative_to(published)) for file in published.rglob("*.*")}

    links = ("measures.csv", "tables/leaderboard.md")
    (folder / "README.md").write_text(" ".join(f"[](results/published/smoke/{to})" for to in links))
    snakemake(folder, "leaderboard", "publish", *SMOKE)
    assert files() == {"records/leaderboard.tar.xz", *links}
    first = (published / "records/leaderboard.tar.xz").read_bytes()
    # Without a scale it takes the last run, and without a stage all that are finished.
    snakemake(folder, "publish", "--config", SMOKE[-1])
    archives = {f"records/{stage.name}.tar.xz" for stage in STAGES if stage.in_all}
    assert files() == {*archives, *links}
    assert (published / "records/leaderboard.tar.xz").read_bytes() == first
    assert (published / "measures.csv").read_text() == (run / "measures.csv").read_text()
    records = json.dumps([read_archive(published / name) for name in archives])
    assert str(folder) not in records and str(ROOT) not in records


@contextmanager
def appended(file, text):
    before, times = file.read_text(), file.stat()
    file.write_text(before + text)
    try:
        yield
    finally:
        file.write_text(before)
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_publishing_refuses_what_todays_code_or_config_would_not_produce(folder):
    before = {file: file.read_bytes() for file in folder.glob("results/published/**/*.*")}
    refusal = snakemake(folder, "publish", *SMOKE, "shapley_rows=5", succeeds=False)
    assert "was made with another setting of 'shapley_rows'" in refusal
    with appended(folder / "baselines/ica.py", "\nCHANGED = True\n"):
        assert "was made by other code" in snakemake(folder, "publish", *SMOKE, succeeds=False)
    assert before == {file: file.read_bytes() for file in folder.glob("results/published/**/*.*")}


def test_answers_to_the_questionnaire_are_scored(folder, run, tmp_path):
    """This changes the run, so it comes last."""
    form = pd.read_csv(run / "questionnaire.csv")[:10]
    words = form["text"].str.split()
    planted = pd.read_parquet(run / "work/data/planted_news/test.parquet")["topic_positions"]
    # Both people name a text's first planted word, and one of them its second too.
    named = [
        [text[place] for place in places] for text, places in zip(words, planted, strict=False)
    ]
    marks = []
    for person, count in (("a", 1), ("b", 2)):
        answers = [" ".join(chosen[:count]) for chosen in named]
        form.assign(answer=answers).to_csv(tmp_path / f"{person}.csv", sep=";", index=False)
        pairs = zip(words, named, strict=True)
        marks.append([word in chosen[:count] for text, chosen in pairs for word in text])
    jobs = planned_jobs(snakemake(folder, "table4", *SMOKE, f"answers={tmp_path}"))
    assert jobs["evaluate"] == 1 and "fit" not in jobs
    scored = pd.read_csv(run / "measures.csv").query("experiment == 'questionnaire'")
    kappa = cohen_kappa_score(marks[0] + marks[1], marks[1] + marks[0])
    assert kappa < 0.8 and scored.query("measure == 'kappa'")["value"].item() == approx(kappa)
    ours = scored.query("method == 'causalconcept'").set_index("measure")["value"]
    assert ours["ci"] > 1.5 * ours["ci_other"]
    assert len(scored.query("measure == 'ci'")) == 6
