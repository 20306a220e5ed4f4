"""Telling a name on the Hugging Face hub from a path."""

import re

HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
