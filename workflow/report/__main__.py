"""`python -m workflow.report RUN OUT` builds the report again from a run's records."""

import argparse
from pathlib import Path

from causalconcept.errors import InputError
from workflow.benchmark import STAGES
from workflow.report.building import Report
from workflow.report.page import rebuild

parser = argparse.ArgumentParser("python -m workflow.report", description=__doc__)
parser.add_argument("run", type=Path, help="a folder with records/, such as results/published/cpu")
parser.add_argument("out", type=Path, help="where to write the tables, figures and page")
arguments = parser.parse_args()
try:
    rebuild(Report(arguments.run, STAGES), arguments.out)
except InputError as error:
    parser.exit(1, f"Error: {error}\n")
