"""Build the published tables, figures and page again from their archives, as after a docs edit."""

from workflow import PUBLISHED, ROOT
from workflow.benchmark import STAGES
from workflow.report.building import Report
from workflow.report.publishing import write_loose_files


def run() -> None:
    for records in (ROOT / PUBLISHED).glob("*/records"):
        write_loose_files(Report(records.parent, STAGES), records.parent.name)
