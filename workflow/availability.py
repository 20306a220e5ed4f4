"""Whether a scale's data and checkpoints can be had, and which scale to take if none is given."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import requests
from huggingface_hub import constants, try_to_load_from_cache

from causalconcept.errors import InputError
from causalconcept.writing.files import write_text
from workflow import machine
from workflow.settings import SCALES, Settings, load_settings

RESULTS = Path("results")
CHOICE = RESULTS / "scale.txt"
DOWNLOADS = RESULTS / "downloads"
YELP_HAT_DOWNLOAD = DOWNLOADS / "yelp_hat.parquet"
PROBE_SECONDS = 4
CPU_SCALE_GB = 8


def reachable(url: str) -> bool:
    try:
        return requests.head(url, timeout=PROBE_SECONDS).ok
    except requests.RequestException:
        return False


def corpus_files(settings: Settings, dataset: str) -> list[str]:
    """Empty if the data set is generated or comes from the hub."""
    if not settings["data_dir"] or settings["datasets"][dataset]["source"] != "hub":
        return []
    folder = Path(settings["data_dir"]).expanduser() / dataset
    return [str(folder / "train.parquet"), str(folder / "test.parquet")]


def rationale_file(settings: Settings) -> Path:
    if settings["data_dir"]:
        return Path(settings["data_dir"]).expanduser() / "rationales" / "yelp_hat.parquet"
    return YELP_HAT_DOWNLOAD


def missing_rationales(settings: Settings) -> str | None:
    """Why Yelp-HAT cannot be had, if so. Only Table 4 needs it, so the rest is still built."""
    if rationale_file(settings).is_file():
        return None
    if settings["data_dir"]:
        return "data_dir has no rationales/yelp_hat.parquet"
    if not reachable(settings["rationales"]["urls"][0]):
        return "Yelp-HAT's public source could not be reached"
    return None


def edit_files(settings: Settings, name: str) -> list[str]:
    """The training and the development file. Empty if the edits are generated."""
    if "urls" not in settings["evidence"]["edits"][name]:
        return []
    folder = Path(settings["data_dir"] or DOWNLOADS).expanduser() / name
    return [str(folder / "train.parquet"), str(folder / "dev.parquet")]


def sequence_files(settings: Settings, name: str) -> list[str]:
    """The one file of a data set of SOCRAT's. Empty if it is generated."""
    dataset = settings["socrat"]["data"][name]
    if dataset.get("generated"):
        return []
    if settings["data_dir"]:
        return [str(Path(settings["data_dir"]).expanduser() / dataset["file"])]
    return [str(DOWNLOADS / "sequences" / f"{name}.parquet")]


def missing(settings: Settings, stages: Collection[str]) -> dict[str, Any]:
    """The optional data that these stages cannot have, with the reasons."""
    planted = settings["datasets"][settings["sentiment_data"]]["source"] == "planted"
    return {
        "rationales": None if planted else missing_rationales(settings),
        "edits": missing_edits(settings) if "evidence" in stages else {},
        "sequences": missing_sequences(settings) if "socrat" in stages else {},
    }


def missing_edits(settings: Settings) -> dict[str, str]:
    return _missing(settings, settings["evidence"]["edits"], edit_files)


def missing_sequences(settings: Settings) -> dict[str, str]:
    return _missing(settings, settings["socrat"]["data"], sequence_files)


def _missing(
    settings: Settings, datasets: Settings, files_of: Callable[[Settings, str], list[str]]
) -> dict[str, str]:
    """Why each of these data sets cannot be had, if so. The other experiments are still run."""
    missing = {}
    for name, dataset in datasets.items():
        files = list(map(Path, files_of(settings, name))) if dataset else []
        if all(file.is_file() for file in files):
            continue
        if settings["data_dir"]:
            names = " or ".join(f"{file.parent.name}/{file.name}" for file in files)
            missing[name] = f"data_dir lacks {names}"
        elif not reachable(dataset["urls"][0]):
            missing[name] = "its public source could not be reached"
    return missing


def answer_files(settings: Settings) -> list[str]:
    if not settings["answers"]:
        return []
    path = Path(settings["answers"]).expanduser()
    files = sorted(path.glob("*.[cC][sS][vV]")) if path.is_dir() else [path]
    if not files or not files[0].is_file():
        raise InputError(f"There are no answers at {path}; give a CSV file or a folder of them.")
    return list(map(str, files))


def check_files(settings: Settings) -> None:
    for role in ("sentiment_data", "topic_data"):
        for file in corpus_files(settings, settings[role]):
            if not Path(file).is_file():
                raise InputError(
                    f"The data file {file} is missing; correct data_dir, or leave it out to "
                    "download the data."
                )


def check_downloads(settings: Settings, done: Collection[str] = ()) -> None:
    """Look for each data set and checkpoint, except the data sets and models named in `done`."""
    for name in {settings["sentiment_data"], settings["topic_data"]} - set(done):
        dataset = settings["datasets"][name]
        if dataset["source"] != "hub" or settings["data_dir"]:
            continue
        hub_id = dataset["hub_id"]
        cache = Path(os.environ.get("HF_DATASETS_CACHE", Path(constants.HF_HOME) / "datasets"))
        cached = (cache / hub_id.replace("/", "___")).is_dir()
        if not (cached or _on_hub(f"datasets/{hub_id}", dataset["revision"], "README.md")):
            raise InputError(
                f"{dataset['label']} cannot be downloaded from the Hugging Face hub; connect to "
                "it, or pass --config data_dir=DIR with a copy of the data."
            )
    for name, model in (settings["models"] | settings["socrat"]["models"]).items():
        checkpoint = model.get("checkpoint")
        if name in done or not checkpoint or Path(checkpoint).is_dir():
            continue
        cached = try_to_load_from_cache(checkpoint, "config.json", revision=model["revision"])
        if not (isinstance(cached, str) or _on_hub(checkpoint, model["revision"], "config.json")):
            key = "models" if name in settings["models"] else "socrat.models"
            raise InputError(
                f"{checkpoint} cannot be downloaded from the Hugging Face hub; connect to it, or "
                f"set {key}.{name}.checkpoint to a folder that holds it."
            )


def _on_hub(repository: str, revision: str, file: str) -> bool:
    url = f"{constants.ENDPOINT}/{repository}/resolve/{revision}/{file}"
    return not constants.HF_HUB_OFFLINE and reachable(url)


def choose_scale(overrides: Settings) -> tuple[str, str]:
    """The largest scale that can run here, and why. The first choice holds for later calls."""
    if CHOICE.is_file():
        return CHOICE.read_text().strip(), f"as chosen before (delete {CHOICE} to choose again)"
    scale, reason = _largest_scale(overrides)
    write_text(CHOICE, f"{scale}\n")
    return scale, reason


def last_finished_scale() -> str:
    pages = [page for scale in SCALES if (page := RESULTS / scale / "index.html").is_file()]
    if not pages:
        raise InputError("No run has finished yet; run the target all before publish.")
    return max(pages, key=lambda page: page.stat().st_mtime).parent.name


def _largest_scale(overrides: Settings) -> tuple[str, str]:
    scale = "paper" if machine.gpus() else "cpu"
    settings = load_settings(scale, overrides)
    check_files(settings)
    if machine.memory_gb() < CPU_SCALE_GB:
        return "smoke", f"because the machine has under {CPU_SCALE_GB} GB of memory"
    try:
        check_downloads(settings)
    except InputError as error:
        return "smoke", f"because {str(error).rstrip('.')}"
    return scale, f"because the data can be had and there is {'a' if machine.gpus() else 'no'} GPU"
