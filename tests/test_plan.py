"""The experiments, the jobs that follow from them, and which of the paper's values they meet."""

import re
from pkgutil import resolve_name

import pytest

from tests.helpers import planned
from tests.running import snakemake
from workflow.benchmark import STAGES, load_config
from workflow.evaluation.measures import STEPS
from workflow.paper.paper_values import PaperValues

MINE = {"label": "Mine", "source": "hub", "hub_id": "me/reviews", "labels": ["bad", "good"]}


@pytest.fixture(scope="module")
def plan():
    return planned("cpu", {})


def test_every_named_function_and_class_is_there():
    paths = [step.function for step in STEPS if step and step.function]
    paths += (output.builder for output in STAGES.outputs.values())
    assert all(callable(resolve_name(path)) for path in (*paths, *(s.results for s in STAGES)))
    assert len(STAGES.outputs) == sum(len(stage.outputs) for stage in STAGES)
    assert sorted(stage.name for stage in STAGES.page_order) == sorted(STAGES.by_name)


@pytest.mark.slow
def test_the_plan_lists_exactly_the_records_that_snakemake_would_make(tmp_path, plan):
    output = snakemake(tmp_path, "-n", *STAGES.by_name, "--quiet", "host", "--config", "scale=cpu")
    made = set(re.findall(r"^ +output: .*records/(\S+)\.json", output, re.MULTILINE))
    assert made == {name for s in STAGES for name in (s.plan_record, *plan.records[s.name])}
    assert (
        "wildcards: experiment=main, dataset=imdb, model=t5, layer=6, method=pca, seeds=0" in output
    )


@pytest.mark.parametrize(
    ("output", "steps", "classifiers", "fits"),
    [
        ("table1", {"evaluate"}, 6, 30),
        ("table2", {"evaluate", "keywords"}, 1, 2),
        ("table3", {"evaluate"}, 1, 2),  # the four ablations share a job
        ("table4", {"evaluate", "study", "match_human"}, 1, 6),
        ("table5", {"evaluate"}, 3, 6),
        ("table6", set(), 0, 0),
        ("table7", set(), 2, 10),
        ("layers", {"evaluate", "keywords", "coherence"}, 1, 4),
        ("concept_count", {"evaluate", "keywords", "coherence"}, 1, 2),
    ],
)
def test_an_output_reads_only_what_it_shows(plan, output, steps, classifiers, fits):
    read = [name.partition("-")[0] for name in plan.reads[output]]
    assert set(read) - {"data", "train", "activations", "fit"} == steps
    assert (read.count("train"), read.count("fit")) == (classifiers, fits)


def test_the_stages_share_fits_and_no_records(plan):
    records = [name for names in plan.records.values() for name in names]
    assert len(records) == len(set(records))
    fitted = [run for runs in plan.concepts.fits.values() for run in runs]
    by_name = {run.name: run for run in fitted}
    assert len(by_name) == len(fitted)
    for stage in plan.runs.values():
        assert all(run == by_name[run.name] for runs in stage.runs.values() for run in runs)


@pytest.mark.parametrize("scale", ["smoke", "cpu", "paper"])
def test_compared_runs_have_one_budget(scale):
    runs = planned(scale, {}).runs["paper_tables"].runs
    for experiments in (("main", "ablation", "shapes", "concept_count"), ("layers",)):
        compared = [run for name in experiments for run in runs[name]]
        pairs = {(run.classifier_name, run.budget) for run in compared}
        assert len(pairs) == len(dict(pairs))


def test_each_data_set_gets_a_tenth_of_the_papers_steps():
    runs = planned("cpu", {}).runs["paper_tables"].runs
    steps = {run.dataset: run.budget.steps for run in runs["main"] + runs["shapes"]}
    for name, rows in {"ag_news": 120_000, "imdb": 37_500, "shapes_0.50": 48_000}.items():
        assert steps[name] == pytest.approx(100 * rows / 128 / 10, abs=1)


def test_a_classifiers_share_of_the_rate_holds_for_every_method_and_retrains_nothing():
    plain, halved = (
        planned("paper", {"models": {"t5": {"rate_share": share}}}) for share in (1, 0.5)
    )
    rates = {(run.model, run.budget.learning_rate) for run in halved.runs["evidence"].runs["main"]}
    assert rates == {("transformer", 3e-4), ("bert", 3e-4), ("t5", 1.5e-4)}
    settings = [plan.catalogue.classifier_settings("imdb", "t5") for plan in (plain, halved)]
    assert settings[0] == settings[1]


def test_an_ablation_changes_only_its_own_loss(plan):
    *ablations, full = plan.runs["paper_tables"].runs["ablation"]
    assert [dict(run.options.items() - full.options.items()) for run in ablations] == [
        {"autoencoding": 0},
        {"prediction": 0},
        {"nearness": 0, "separation": 0},
        {"causality": 0},
    ]


def evaluation(plan, name):
    columns = ("step", "experiment", "dataset", "model", "layer", "method", "seeds")
    return plan.concepts.evaluation_settings(**dict(zip(columns, name.split(), strict=True)))


def test_only_the_evidence_limits_the_rows_of_effects(plan):
    def limits(job):
        return set(evaluation(plan, f"evaluate {job}")["effect_rows"].values())

    assert limits("main imdb t5 6 pca 0to9") == {300}
    assert limits("layers ag_news minilm 3 causalconcept 0to2") == {None}
    assert limits("main imdb bert 12 pca 0to9") == {None}
    assert limits("main imdb t5 6 pca 0") == set()


def test_the_layer_plot_has_enough_examples_and_a_check_with_more(plan):
    runs = plan.runs["evidence_layers"].runs
    assert {run.budget.steps * run.budget.batch_size for run in runs["layers"]} == {6000}
    assert {(run.layer, run.budget.steps) for run in runs["layer_steps"]} == {(9, 2250), (12, 2250)}
    few = planned("cpu", {"evidence": {"effect_rows": {"layers": 24}}})
    job = evaluation(few, "evaluate layers ag_news minilm 3 causalconcept 0to2")
    assert set(job["effect_rows"].values()) == {24}


def test_a_data_sets_name_does_not_decide_whether_its_rows_are_resampled():
    plan = planned("cpu", {"datasets": {"keywords": MINE}})
    assert evaluation(plan, "evaluate main keywords bert 12 pca 0to9")["resamples"] == 1000


def test_a_new_data_set_joins_table_1_and_a_replaced_one_leaves_it():
    def datasets(**overrides):
        plan = planned("cpu", {"datasets": {"mine": MINE}, **overrides})
        return list(dict.fromkeys(run.dataset for run in plan.runs["paper_tables"].runs["main"]))

    assert datasets() == ["imdb", "ag_news", "mine"]
    assert datasets(sentiment_data="mine") == ["mine", "ag_news"]


@pytest.mark.parametrize(
    ("overrides", "dataset", "test_hash", "value"),
    [
        ({}, "imdb", None, 0.8914),
        ({}, "imdb", "00002bc3459ee150", 0.8914),
        ({}, "imdb", "0123456789abcdef", None),
        ({"datasets": {"mine": MINE}, "sentiment_data": "mine"}, "mine", None, None),
        ({"datasets": {"imdb": MINE}}, "imdb", None, None),
        ({"datasets": {"imdb": {"source": "file", "file": "mine.csv"}}}, "imdb", None, None),
        ({"datasets": {"mine": MINE | {"hub_id": "stanfordnlp/imdb"}}}, "mine", None, 0.8914),
        ({"models": {"bert": {"layer": 6}}, "layers": [3]}, "imdb", None, None),
        ({"models": {"bert": {"checkpoint": "me/bert"}}}, "imdb", None, None),
        ({"datasets": {"imdb": {"models": {"bert": {"checkpoint": "me/b"}}}}}, "imdb", None, None),
    ],
)
def test_the_papers_values_go_only_with_its_own_data_and_models(
    overrides, dataset, test_hash, value
):
    records = {f"data-{dataset}": {"values": {"smallest_test_hash": test_hash}}}
    paper = PaperValues(load_config("cpu", overrides), records)
    assert paper.first(1, "accuracy", dataset=dataset, model="bert") == value
