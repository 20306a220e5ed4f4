"""`python -m workflow.estimating ESTIMATE RECORDS` compares estimate.csv with records."""

import argparse
from pathlib import Path

import pandas as pd

from workflow.estimating.summary import compare

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estimate", type=argparse.FileType())
    parser.add_argument("records", type=Path)
    arguments = parser.parse_args()
    print(compare(pd.read_csv(arguments.estimate, index_col="job"), arguments.records))
