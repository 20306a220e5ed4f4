"""The GB of a GPU that each kind of job asks for.

They are estimates for the paper's sizes in fp32: CUDA's own 0.7 GB, the weights, the stored
activations and one batch. A job for which one is too low is run again alone.
"""

from collections.abc import Iterable

from workflow.config.fields import Json
from workflow.config.schema import Config
from workflow.experiments.catalogue import Catalogue
from workflow.experiments.runs import Run

# Enough for MiniLM or a GRU.
SMALL = 2
# Any model that is not listed is taken to be as large as BERT.
_TRAINING = {"bert": 7, "t5": 20, "transformer": 8, "cnn": 8, "encoder": 3}
_INFERENCE = {"bert": 3, "t5": 4, "transformer": SMALL, "cnn": 3, "encoder": SMALL}
# Below a classifier's own layer every token has an activation, and ψ is deep.
_TOKEN_FIT = {"bert": 12, "encoder": 5}
_TOKEN_EVALUATION = {"bert": 8, "encoder": 3}


def training(config: Config, model: str) -> int:
    return _look_up(_TRAINING, config, model)


def inference(config: Config, model: str) -> int:
    return _look_up(_INFERENCE, config, model)


def fitting(catalogue: Catalogue, runs: Iterable[Run]) -> int:
    return _largest(_TOKEN_FIT, catalogue, runs)


def evaluating(catalogue: Catalogue, runs: Iterable[Run]) -> int:
    return _largest(_TOKEN_EVALUATION, catalogue, runs)


def black_box(config: Config, job: Json) -> int:
    return inference(config, "t5") if job["models"]["model"] == "t5_translator" else SMALL


def _largest(at_tokens: dict[str, int], catalogue: Catalogue, runs: Iterable[Run]) -> int:
    def needed(run: Run) -> int:
        pooled = run.layer == catalogue.classifier(run.dataset, run.model).layer
        return _look_up(_INFERENCE if pooled else at_tokens, catalogue.config, run.model)

    return max(map(needed, runs))


def _look_up(sizes: dict[str, int], config: Config, model: str) -> int:
    return SMALL if config.scale == "smoke" else sizes.get(model, sizes["bert"])
