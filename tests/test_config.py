"""The config: its checks, its types, and the paper's settings."""

import json
import subprocess
import sys

import pytest
import yaml

from causalconcept.errors import InputError
from tests.helpers import planned
from workflow import ROOT
from workflow.benchmark import load_config
from workflow.paper.paper_values import PaperValues


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sead": 1}, "no config key 'sead'; did you mean 'seed'"),
        ({"budget": {"stesp": "3"}}, "'budget.stesp'; did you mean 'steps'"),
        ({"models": {"bert": {"schedule": {"epoch": "1"}}}}, "did you mean 'epochs'"),
        ({"models": {"cnn": {"architecture": {"poolz": 1}}}}, "did you mean 'pools'"),
        ({"models": {"brt": {"max_length": 9}}}, "'models.brt' lacks checkpoint"),
        ({"models": {"My-BERT": {"checkpoint": "x"}}}, "a name in lower case"),
        ({"datasets": {"imdb": {"models": {"brt": {}}}}}, "no model 'brt'; did you mean 'bert'"),
        ({"datasets": {"imbd": {"rows": {"train": "9"}}}}, "'datasets.imbd' lacks source"),
        ({"datasets": {"mine": {"source": "file", "labels": ["a", "b"]}}}, "mine' lacks file"),
        ({"datasets": {"shapes": {"source": "file", "file": "f", "labels": [0, 1]}}}, "rename"),
        ({"evidence": {"seed": 1}}, "did you mean 'seeds'"),
        ({"methods": {"pca": {"options": {"beta": "1"}}}}, "no pca option 'beta'"),
        ({"methods": {"causalconcept": {"options": {"maskin": "max"}}}}, "mean 'masking'"),
        ({"methods": {"causalconcept": {"options": {"masking": "most"}}}}, "random, max or all"),
        ({"methods": {"new": {"label": "New", "class": "baselines.no.No"}}}, "not in the project"),
        ({"methods": {"new": {"label": "New", "class": "No"}}}, "not in the project"),
        ({"models": {"t5": {"method_options": {"pcs": {}}}}}, "no method 'pcs'"),
        ({"methods": {"causalconcept": {"options": {"masking": "none"}}}}, "random, max or all"),
        ({"methods": {"causalconcept": {"options": {"causality": None}}}}, "give a number"),
        ({"models": {"transformer": {"max_length": None}}}, "a whole number"),
        ({"models": {"bert": {"only_if_named": True}}}, "cannot be left out"),
        ({"shapes": {"p_cor": 0.9}}, "no config key 'shapes.p_cor'; set p_cor"),
        ({"topic_data": "ag_new"}, "did you mean 'ag_news'"),
        ({"p_cor": 1.5}, "'p_cor' cannot be 1.5; give 1 or less"),
        ({"p_cor": ["0.5", "-0.1"]}, "give 0 or more"),
        ({"p_cor": float("nan")}, "give a number"),
        ({"p_cor": "0,5"}, "give a number"),
        ({"datasets": {"planted_news": {"p_cor": "2"}}}, "give 1 or less"),
        ({"seed": 1.5}, "a whole number"),
        ({"layers": ["3", "13"]}, "no layer 13"),
        ({"concept_counts": ["3", "3"]}, "without repeats"),
        ({"budget": 3}, "a mapping"),
    ],
)
def test_a_bad_setting_is_named_with_its_fix(overrides, message):
    with pytest.raises(InputError, match=message):
        load_config("smoke", overrides)


def test_values_from_the_command_line_get_their_types():
    overrides = {
        "budget": {"steps": "5", "learning_rate": "1e-3", "judge_rows": "null"},
        "data_dir": 2024,
        "p_cor": 0.9,
        "datasets": {"imdb": {"labels": [False, True]}},
        "socrat": {"bias": {"word": "none"}},
        "leaderboard": {"edits": "None"},
        "models": {"new": {"architecture": {"model_type": "gpt2", "n_layer": "2"}}},
    }
    config = load_config("cpu", overrides)
    wanted = {"steps": 5, "learning_rate": 0.001, "judge_rows": None, "fit_rows": 1600}
    assert wanted.items() <= config.budget.dump().items()
    assert config.datasets["imdb"].labels == ["False", "True"]
    assert (config.data_dir, config.p_cor) == ("2024", [0.9])
    assert (config.socrat.bias.word, config.leaderboard.edits) == ("none", None)
    assert config.models["new"].architecture.dump()["n_layer"] == 2


def test_a_json_schema_can_be_made():
    printed = subprocess.check_output([sys.executable, "-m", "workflow.config"], cwd=ROOT)
    assert json.loads(printed)["$defs"]["FitBudget"]["properties"]["batch_size"]["minimum"] == 2


@pytest.fixture(scope="module")
def paper():
    return planned("paper", {})


def test_the_paper_scale_fits_as_the_paper_does(paper):
    experiments = paper.runs["paper_tables"].runs
    runs = [run for name in ("main", "shapes", "ablation") for run in experiments[name]]
    assert len(runs) == 30 + 6 + 5
    for run in runs:
        assert (run.n_concepts, run.seed) == (10, 0)
        # No limit on steps or rows may cut the paper's 100 epochs short.
        limits = {key: value for key, value in run.budget.dump("engine").items() if value}
        assert limits == {"epochs": 100, "batch_size": 128, "learning_rate": 3e-4}
    options = {run.layer_name: run.options for run in runs if run.method == "causalconcept"}
    assert len(options) == 6 + 3
    for name, found in options.items():
        assert found == {
            "nearness": 0.1,
            "separation": 0.5,
            "autoencoding": 1,
            "causality": 3 if name.startswith("imdb-bert") else 1,
            "masking": "random",
            "mask_probability": 0.2,
            **({"relative_autoencoding": True} if "-t5-" in name else {}),
        }


def test_the_paper_scale_has_the_papers_data_and_classifiers(paper):
    catalogue, table_6 = paper.catalogue, PaperValues(paper.config, {})

    def papers(measure, dataset):
        (value,) = table_6.all(6, measure, dataset=dataset)
        return value

    shapes, imdb, news = (catalogue.datasets[name] for name in ("shapes_0.50", "imdb", "ag_news"))
    assert (shapes.rows.train, shapes.rows.test, shapes.size) == tuple(
        papers(measure, "shapes") for measure in ("train_rows", "test_rows", "mean_size")
    )
    assert imdb.official_train_rows + imdb.rows.test_to_train == papers("train_rows", "imdb")
    assert (imdb.rows.train, imdb.rows.test) == (None, papers("test_rows", "imdb"))
    assert (news.rows.train, news.rows.test, news.keep_words, imdb.keep_words) == (None,) * 4
    for cell in catalogue.table1_cells:
        classifier = catalogue.classifier(*cell)
        assert (classifier.train_rows, classifier.max_length) == (None, 512)
    schedule = catalogue.classifier("imdb", "bert").schedule.dump()
    assert schedule == {"steps": 15468, "batch_size": 8, "learning_rate": 3e-4, "warmup": 0.1}
    assert catalogue.classifier("ag_news", "t5").checkpoint == "google-t5/t5-base"


def test_the_config_of_the_run_on_real_data_is_valid():
    overrides = yaml.safe_load((ROOT / ".ci/real_data.yaml").read_text("utf-8"))
    assert planned("cpu", overrides).config.shortcuts.identity is not None
