"""Fetching a data set's files from its public source."""

from collections.abc import Callable
from io import BytesIO
from typing import TypeVar
from zipfile import BadZipFile

import requests

from causalconcept.errors import InputError

T = TypeVar("T")
DOWNLOAD_SECONDS = 60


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
