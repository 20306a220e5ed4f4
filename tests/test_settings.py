"""The settings, the plan that follows from them, and the choice of scale."""

from pathlib import Path

import pytest

from causalconcept.errors import InputError
from workflow import availability
from workflow.experiments.plan import Plan
from workflow.config.loading import load_settings
from workflow.jobs.sources import ROOT, sources


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sead": 1}, "no config key 'sead'; did you mean 'seed'"),
        ({"budget": {"stesp": "3"}}, "'budget.stesp'; did you mean 'steps'"),
        ({"models": {"bert": {"schedule": {"epoch": "1"}}}}, "did you mean 'epochs'"),
        ({"datasets": {"imbd": {"rows": {"train": "9"}}}}, "'datasets.imbd"),
        ({"methods": {"pca": {"options": {"beta": "1"}}}}, "no pca option 'beta'"),
        ({"methods": {"causalconcept": {"options": {"maskin": "max"}}}}, "mean 'masking'"),
        ({"methods": {"causalconcept": {"options": {"masking": "most"}}}}, "random, max, all"),
        ({"methods": {"new": {"label": "New", "class": "baselines.no.No"}}}, "not in the project"),
        ({"models": {"t5": {"method_options": {"pcs": {}}}}}, "no method 'pcs'"),
        ({"topic_data": "ag_new"}, "did you mean 'ag_news'"),
        ({"p_cor": 1.5}, "'p_cor' cannot be 1.5; give a value from 0 to 1"),
        ({"p_cor": ["0.5", "-0.1"]}, "from 0 to 1"),
        ({"p_cor": float("nan")}, "give a number"),
        ({"p_cor": "0,5"}, "give a number"),
        ({"datasets": {"planted_news": {"p_cor": "2"}}}, "from 0 to 1"),
        ({"seed": 1.0}, "a whole number"),
        ({"layers": ["3", "13"]}, "no layer 13"),
        ({"concept_counts": ["3", "3"]}, "without repeats"),
        ({"budget": 3}, "a mapping"),
    ],
)
def test_a_bad_setting_is_named_with_its_fix(overrides, message):
    with pytest.raises(InputError, match=message):
        load_settings("smoke", overrides)


def test_values_from_the_command_line_get_their_types():
    budget = {"steps": "5", "learning_rate": "1e-3", "judge_rows": "null"}
    settings = load_settings("cpu", {"budget": budget, "data_dir": 2024, "p_cor": 0.9})
    assert {"steps": 5, "learning_rate": 0.001, "judge_rows": None, "batch_size": 64}.items() <= (
        settings["budget"].items()
    )
    assert (settings["data_dir"], settings["p_cor"]) == ("2024", [0.9])


def test_the_paper_scale_holds_the_papers_settings():
    plan = Plan(load_settings("paper", {}))
    sizes = {name: len(runs) for name, runs in plan.experiments.items()}
    assert sizes == {"main": 30, "ablation": 5, "shapes": 6, "layers": 4, "concept_count": 5}
    for run in plan.select("main", "shapes", "layers", method="causalconcept"):
        assert (run["n_concepts"], run["seed"]) == (10, 0)
        assert [
            run["budget"][key] for key in ("epochs", "steps", "batch_size", "learning_rate")
        ] == [100, None, 128, 3e-4]
        assert run["options"] == {
            "nearness": 0.1,
            "separation": 0.5,
            "autoencoding": 1,
            "causality": 3 if (run["dataset"], run["model"]) == ("imdb", "bert") else 1,
            "masking": "random",
            "mask_probability": 0.2,
            **({"relative_autoencoding": True} if run["model"] == "t5" else {}),
        }
    schedule = plan.classifier("imdb", "bert")["schedule"]
    assert schedule == {"steps": 15468, "batch_size": 8, "learning_rate": 3e-4, "warmup": 0.1}
    assert plan.classifier("ag_news", "t5")["checkpoint"] == "google-t5/t5-base"


@pytest.mark.parametrize("scale", ["smoke", "cpu", "paper"])
def test_compared_runs_have_one_budget(scale):
    plan = Plan(load_settings(scale, {}))
    for experiments in (("main", "ablation", "shapes", "concept_count"), ("layers",)):
        assert len({str(run["budget"]) for run in plan.select(*experiments)}) == 1


def test_an_ablation_changes_only_its_own_loss():
    *ablations, full = Plan(load_settings("cpu", {})).select("ablation")
    changes = [dict(run["options"].items() - full["options"].items()) for run in ablations]
    assert changes == [
        {"autoencoding": 0},
        {"prediction": 0},
        {"nearness": 0, "separation": 0},
        {"causality": 0},
    ]


def test_a_stage_depends_on_the_code_that_it_runs_and_no_other():
    def files(*arguments):
        return {str(Path(file).relative_to(ROOT)) for file in sources(*arguments)}

    bert = "workflow.classifiers.bert.BertClassifier"
    training, fitting = files("train", bert), files("fit", bert, "baselines.pca.Pca")
    assert {"causalconcept/models/bert.py", "workflow/classifiers/training.py"} <= training
    assert not any(part in file for file in training for part in ("report", "concepts/", "lrp"))
    assert "baselines/pca.py" in fitting
    assert "baselines/kmeans.py" not in fitting
    assert "causalconcept/attribution/lrp.py" in files("keywords", bert)


@pytest.fixture
def hub(server, tmp_path, monkeypatch):
    """An empty hub on this machine, empty caches and no GPU. Calling it fills the hub."""
    folder, url = server
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HF_DATASETS_CACHE", raising=False)
    changes = {
        "ENDPOINT": url,
        "HF_HUB_OFFLINE": False,
        "HF_HOME": tmp_path,
        "HF_HUB_CACHE": tmp_path,
    }
    for name, value in changes.items():
        monkeypatch.setattr(availability.constants, name, value)
    monkeypatch.setattr(availability.machine, "gpus", list)
    monkeypatch.setattr(availability.machine, "memory_gb", lambda: 16)

    def fill(models=True):
        for settings in (load_settings("cpu", {}), load_settings("paper", {})):
            files = [
                f"datasets/{one['hub_id']}/resolve/{one['revision']}/README.md"
                for one in settings["datasets"].values()
            ] + [
                f"{one['checkpoint']}/resolve/{one['revision']}/config.json"
                for one in (settings["models"] | settings["socrat"]["models"]).values()
                if models and "checkpoint" in one
            ]
            for file in files:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).touch()

    return fill


def test_without_data_the_scale_is_smoke_and_stays_so(hub):
    scale, reason = availability.choose_scale({})
    assert scale == "smoke"
    assert "cannot be downloaded" in reason
    hub()
    assert availability.choose_scale({})[0] == "smoke"


@pytest.mark.parametrize(("gpus", "scale"), [([], "cpu"), (["0"], "paper")])
def test_with_data_the_scale_follows_the_machine(hub, monkeypatch, gpus, scale):
    hub()
    monkeypatch.setattr(availability.machine, "gpus", lambda: gpus)
    assert availability.choose_scale({})[0] == scale


def test_a_missing_checkpoint_is_named(hub):
    hub(models=False)
    with pytest.raises(InputError, match="bert-base-uncased cannot be downloaded"):
        availability.check_downloads(load_settings("cpu", {}))
    done = ["bert", "t5", "encoder"]
    with pytest.raises(InputError, match=r"set socrat\.models\.t5_translator\.checkpoint"):
        availability.check_downloads(load_settings("cpu", {}), done)
    availability.check_downloads(load_settings("cpu", {}), [*done, "t5_translator", "masked_lm"])


def test_a_wrong_data_dir_is_an_error_and_not_a_reason_for_smoke(hub):
    with pytest.raises(InputError, match=r"nowhere/imdb/train\.parquet is missing"):
        availability.choose_scale({"data_dir": "nowhere"})
    assert not availability.CHOICE.exists()


def test_yelp_hat_is_optional(hub, server):
    folder, url = server
    settings = load_settings("cpu", {"rationales": {"urls": [f"{url}/part.csv"]}})
    assert "could not be reached" in availability.missing_rationales(settings)
    (folder / "part.csv").touch()
    assert availability.missing_rationales(settings) is None
