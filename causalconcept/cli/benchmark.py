"""The command `benchmark`: Snakemake on the workflow that the package carries."""

import os
import subprocess
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from causalconcept.errors import InputError

_PACKAGE = Path(__file__).resolve().parent.parent
_NEEDED = ("snakemake", "datasets", "gensim", "pythae", "wordcloud")


def benchmark(arguments: Namespace) -> int:
    check_installed()
    return run_workflow("all", arguments)


def check_installed() -> None:
    if not all(map(find_spec, _NEEDED)):
        raise InputError(
            "The benchmark needs more packages; run pip install 'causalconcept[benchmark]'."
        )


def run_workflow(target: str, arguments: Namespace, *options: str) -> int:
    # A checkout has the workflow beside the package, and a wheel has it inside.
    root = next(filter(Path.is_dir, (_PACKAGE / "_benchmark", _PACKAGE.parent)))
    command = [sys.executable, "-P", "-m", "snakemake", target, *options]
    command += ["--snakefile", str(root / "Snakefile")]
    command += ["--workflow-profile", str(root / "profiles" / "default")]
    command += ["--cores", str(arguments.cores or "all")]
    config = [f"scale={arguments.scale}"] if arguments.scale else []
    if arguments.data_dir:
        config.append(f"data_dir={Path(arguments.data_dir).resolve()}")
    # The user's own folder called `baselines` or `workflow` must not be imported in their place.
    environment = os.environ | {"PYTHONSAFEPATH": "1"}
    return subprocess.call([*command, "--config", *config] if config else command, env=environment)
