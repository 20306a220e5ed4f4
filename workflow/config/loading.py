"""Loading a run's config: paper.yaml, then the scale's file, then the user's changes."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from causalconcept.errors import InputError
from workflow import ROOT
from workflow.config.classifiers import HUGGING_FACE, Classifier
from workflow.config.fields import Json, merge
from workflow.config.messages import sentence, unknown
from workflow.config.methods import Method, Options
from workflow.config.schema import Config, Scale
from workflow.jobs.sources import class_fields

SCALES = get_args(Scale)
# Under these keys, "none" is a word like any other.
_WORD_KEYS = ("label", "prefix", "word", "decoy", "target")
_BUILT_IN_DATA = ("shortcut", "yelp_hat", "shapes")


def load_config(scale: str, overrides: Json) -> Config:
    """Return the checked config, or raise `InputError` with the first fault."""
    if scale not in SCALES:
        raise InputError(f"There is no scale '{scale}'; choose smoke, cpu or paper.")
    changes = {**_parse_nulls(overrides, ""), "scale": scale}
    config = _validate(merge(merge(_read("paper"), _read(scale)), changes))
    _check_datasets(config)
    _check_classifiers(config)
    _check_methods(config)
    _check_leaderboard(config)
    return config


def recorded_config(settings: Json) -> Config:
    """Return the config of a stage's record, which leaves out the keys of other stages."""
    return _validate(_read("paper") | settings)


@cache
def _read(scale: str) -> Json:
    return yaml.safe_load((ROOT / "config" / f"{scale}.yaml").read_text(encoding="utf-8"))


def _validate(settings: Json) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as errors:
        raise InputError(sentence(errors, Config)) from None


def _parse_nulls(value: Any, key: str) -> Any:
    """Snakemake leaves whatever is nested in `--config` as text."""
    if isinstance(value, dict):
        return {name: _parse_nulls(item, name) for name, item in value.items()}
    nulls = ("null",) if key in _WORD_KEYS else ("null", "none")
    return None if isinstance(value, str) and value.lower() in nulls else value


def _check_datasets(config: Config) -> None:
    for name in (config.sentiment_data, config.topic_data):
        if name not in config.datasets:
            raise InputError(unknown("data set", name, config.datasets))
    for name in config.datasets:
        if name in _BUILT_IN_DATA or config.evidence.edits.get(name):
            raise InputError(f"The benchmark has its own data set called '{name}'; rename yours.")
    for key, value, instead in (
        ("shapes.p_cor", config.shapes.p_cor, "p_cor"),
        ("evidence.planted.p_cor", config.evidence.planted.p_cor, "p_cor"),
        ("evidence.shortcut.labels", config.evidence.shortcut.labels, "the labels of topic_data"),
    ):
        if value is not None:
            raise InputError(f"There is no config key '{key}'; set {instead}.")
    labels, target = config.datasets[config.topic_data].labels, config.evidence.shortcut.target
    if target not in labels:
        raise InputError(unknown("label for evidence.shortcut.target called", target, labels))


def _classifier_entries(config: Config) -> Iterator[tuple[str, Classifier]]:
    """Those of `models`, and each data set's changes to them."""
    evidence = config.evidence
    yield from config.models.items()
    others = (config.shapes, evidence.planted, evidence.shortcut, *evidence.edits.values())
    for dataset in filter(None, (*config.datasets.values(), *others)):
        yield from dataset.models.items()


def _check_classifiers(config: Config) -> None:
    for name, _ in _classifier_entries(config):
        if name not in config.models:
            raise InputError(unknown("model", name, config.models))
    for name, model in config.models.items():
        if model.class_path.startswith("workflow.") and class_fields(model.class_path) is None:
            raise InputError(f"The class {model.class_path} of '{name}' is not in the project.")
        family = model.architecture and model.architecture.model_type
        if model.class_path == HUGGING_FACE and not (model.checkpoint or family):
            raise InputError(
                f"The config key 'models.{name}' lacks checkpoint or architecture.model_type; add "
                "one, or correct the key's name."
            )
    if config.models["bert"].only_if_named:
        raise InputError("Most tables are about BERT's cells of Table 1, so it cannot be left out.")
    for key, name, layer in (
        ("layers", "bert", max(config.layers)),
        ("evidence.encoder_layer", "encoder", config.evidence.encoder_layer),
    ):
        if (depth := config.models[name].layer) == "last":
            raise InputError(f"The layers of models.{name} are compared; give its own as a number.")
        if layer > depth:
            raise InputError(
                f"{config.model_label(name)} has no layer {layer}; give {key} from 1 to {depth}."
            )


def _check_methods(config: Config) -> None:
    evidence, methods = config.evidence, config.all_methods
    names = [*config.methods, *evidence.methods]
    if evidence.default_method not in names:
        raise InputError(unknown("method", evidence.default_method, names))
    left_out = (name for effort in config.budgets.steps for name in effort.without)
    for name in {*config.budgets.methods, *left_out} - methods.keys():
        raise InputError(unknown("method for budgets called", name, methods))
    if len({effort.steps for effort in config.budgets.steps}) < len(config.budgets.steps):
        raise InputError("Two entries of budgets.steps have the same steps; remove one.")
    names += [*evidence.side_methods, *config.ablations, *evidence.maskings]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The config has two methods called '{twice[0]}'; rename one.")
    chosen: list[tuple[str, Options]] = [(name, method.options) for name, method in methods.items()]
    chosen += [("causalconcept", variant.options) for variant in config.variants.values()]
    for _, model in _classifier_entries(config):
        chosen += model.method_options.items()
    _check_options(chosen, methods)


def _check_leaderboard(config: Config) -> None:
    board = config.leaderboard
    methods = board.methods | config.methods | config.evidence.methods
    for name in (board.default_method, *board.without):
        if name not in methods:
            raise InputError(unknown("method for the leaderboard called", name, methods))
    if "oracle" in methods or board.default_method in board.without:
        raise InputError(
            "The leaderboard needs its default method, and has its own method called 'oracle'; "
            "correct leaderboard.without, or rename yours."
        )
    if (depth := board.encoder.layer) == "last" or depth < 2:
        raise InputError("Give leaderboard.encoder.layer as its number of layers, 2 or more.")
    if max(*board.layers, *(own.layer or 0 for own in board.contenders.values())) >= depth:
        raise InputError(f"Give the leaderboard's layers from 0 to {depth - 1}.")
    if not (board.text_budget.steps and board.image_budget.steps):
        raise InputError("The leaderboard's budgets count steps; give those and not epochs.")
    chosen = [(name, method.options) for name, method in board.methods.items()]
    for name, own in board.contenders.items():
        chosen += [(name, options) for options in (own.options, *own.search)]
    _check_options(chosen, methods)


def _check_options(chosen: list[tuple[str, Options]], methods: dict[str, Method]) -> None:
    for name, options in chosen:
        if name not in methods:
            raise InputError(unknown("method", name, methods))
        if (fields := class_fields(path := methods[name].class_path)) is None:
            raise InputError(
                f"The class {path} of the method '{name}' is not in the project; name it as "
                "baselines.FILE.CLASS."
            )
        for option in options.dump().keys() - fields:
            raise InputError(unknown(f"{name} option", option, fields))
