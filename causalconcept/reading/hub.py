"""The pattern of a Hugging Face hub id, to tell one from a file path."""

import re

HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
