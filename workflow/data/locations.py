"""Where each data set's files are. Nothing here asks a server: downloading is a job."""

import os
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import constants, try_to_load_from_cache

from causalconcept.errors import InputError
from workflow import RESULTS
from workflow.config.schema import Config

DOWNLOADS = RESULTS / "downloads"


class Download(NamedTuple):
    """`function` takes `arguments` and then `urls`, and returns the rows of `file`."""

    file: str
    function: str
    urls: list[str]
    arguments: tuple[str, ...] = ()


def corpus_files(config: Config, name: str) -> list[str]:
    """Return an entry of `datasets` as its training and test file, or nothing if it has none."""
    dataset, folder = config.datasets[name], Path(config.data_dir or "", name).expanduser()
    has_role = name in (config.sentiment_data, config.topic_data)
    if dataset.source == "file":
        files = [Path(file).expanduser() for file in (dataset.file, dataset.test_file) if file]
        fix = f"correct datasets.{name}"
    elif dataset.source == "hub" and config.data_dir and (has_role or folder.is_dir()):
        files = [folder / "train.parquet", folder / "test.parquet"]
        fix = "correct data_dir, or leave it out to download the data"
    else:
        return []
    for file in files:
        if not file.exists():
            raise InputError(f"The data file {file} is missing; {fix}.")
    return list(map(str, files))


def rationale_file(config: Config) -> str:
    return locate(config, "rationales/yelp_hat.parquet", "yelp_hat.parquet")


def cebab_file(config: Config) -> str:
    return locate(config, "cebab/train.parquet", "cebab/train.parquet")


def toxicity_file(config: Config) -> str:
    return locate(config, "toxicity/tweets.parquet", "toxicity/tweets.parquet")


def hatecheck_file(config: Config) -> str:
    return locate(config, "toxicity/hatecheck.parquet", "toxicity/hatecheck.parquet")


def locate(config: Config, in_data_dir: str, downloaded: str) -> str:
    """Return a file's place in `data_dir`, or without one, the place of its download."""
    if config.data_dir:
        return str(Path(config.data_dir, in_data_dir).expanduser())
    return str(DOWNLOADS / downloaded)


def shared_downloads(config: Config) -> dict[str, Download]:
    return {
        "yelp_hat": Download(
            rationale_file(config), "workflow.data.yelp_hat.download", config.rationales.urls
        ),
        "cebab": Download(cebab_file(config), "workflow.data.cebab.download", [config.cebab.url]),
        "toxicity": Download(
            toxicity_file(config), "workflow.data.toxicity.download", [config.toxicity.url]
        ),
        "hatecheck": Download(
            hatecheck_file(config), "workflow.data.hatecheck.download", [config.hatecheck.url]
        ),
    }


def why_missing(config: Config, files: list[str]) -> str | None:
    """Say why optional data is left out, which it is only where `data_dir` lacks it."""
    absent = [Path(file) for file in files if config.data_dir and not Path(file).is_file()]
    names = " and ".join(f"{file.parent.name}/{file.name}" for file in absent)
    return f"data_dir lacks {names}" if absent else None


def answer_files(config: Config) -> list[str]:
    if not config.answers:
        return []
    path = Path(config.answers).expanduser()
    files = sorted(path.glob("*.[cC][sS][vV]")) if path.is_dir() else [path]
    if not files or not files[0].is_file():
        raise InputError(f"There are no answers at {path}; give a CSV file or a folder of them.")
    return list(map(str, files))


def lacking_offline(config: Config) -> str | None:
    """With the hub switched off, name a data set or checkpoint that is not on this machine."""
    if not constants.HF_HUB_OFFLINE:
        return None
    cache = Path(os.environ.get("HF_DATASETS_CACHE", Path(constants.HF_HOME) / "datasets"))
    for name in config.table1_datasets:
        hub_id = None if corpus_files(config, name) else config.datasets[name].hub_id
        if hub_id and not (cache / hub_id.replace("/", "___")).is_dir():
            return hub_id
    for model in config.models.values():
        if model.checkpoint and not Path(model.checkpoint).is_dir():
            cached = try_to_load_from_cache(
                model.checkpoint, "config.json", revision=model.revision
            )
            if not isinstance(cached, str):
                return model.checkpoint
    return None
