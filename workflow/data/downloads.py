"""Fetching a data set's files from its public source."""

from collections.abc import Callable
from io import BytesIO
from typing import TypeVar
from zipfile import BadZipFile

import requests

from causalconcept.errors import InputError
from causalconcept.writing.files import atomic
from workflow import import_name
from workflow.data.fingerprints import check_download
from workflow.jobs.job import Job

T = TypeVar("T")
DOWNLOAD_SECONDS = 60


def download(job: Job) -> None:
    """The job that stores a `Download` in the layout of `data_dir`."""
    settings = job.settings
    frame = import_name(settings["function"])(*settings["arguments"], settings["urls"])
    check_download(settings["urls"], frame)
    with atomic(job.output.file) as draft:
        frame.to_parquet(draft)


def fetch(url: str, what: str, parse: Callable[[BytesIO], T]) -> T:
    try:
        response = requests.get(url, timeout=DOWNLOAD_SECONDS)
        response.raise_for_status()
        return parse(BytesIO(response.content))
    except (requests.RequestException, BadZipFile, LookupError, ValueError) as error:
        raise InputError(
            f"{url} gave no {what} file ({type(error).__name__}); try again, or pass "
            "--config data_dir=DIR. With --keep-going, all that does not need it is built."
        ) from error
