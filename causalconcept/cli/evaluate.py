"""The command `evaluate`: put a concept method from anywhere on the leaderboard."""

import json
import logging
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from causalconcept.cli.benchmark import check_installed, run_workflow
from causalconcept.cli.methods import load_method
from causalconcept.concepts.estimator_checks import check_method
from causalconcept.errors import printable

logger = logging.getLogger("causalconcept")


def evaluate(arguments: Namespace) -> int:
    check_installed()
    method = load_method(arguments.method)
    results = Path("results", arguments.scale)
    log = results / "logs" / f"contract-{method.kind.__name__}.log"
    if crash := check_method(method.kind, log):
        logger.warning("Warning: On made-up activations, %s; see %s.", crash, log)
    table = results / "tables" / "leaderboard.md"
    with TemporaryDirectory() as folder:
        # As a file, since Snakemake would read a path on its command line as YAML.
        config = Path(folder, "entry.json")
        config.write_text(json.dumps({"entry": method.entry}), encoding="utf-8")
        if status := run_workflow(str(table), arguments, "--configfile", str(config)):
            return status
    text = table.read_text(encoding="utf-8")
    print(text, printable(f"The table is {table}, and .csv and .tex beside it."), sep="\n")
    if f"logs/score-{method.entry['key']}-" in (table.with_suffix(".csv")).read_text("utf-8"):
        print(f"Error: {method.kind.__name__} failed; its row says why.", file=sys.stderr)
        return 1
    return 0
