"""Plant flaws, find them and repair them; docs/methods.md has the method.

python -m workflow.flaws DATA_DIR [--flaws development] [--seeds N ...] [--publish]

Each case keeps its model and its row in results/flaws/, so a second call goes on from there. Calls
for different seeds can run side by side.
"""

import argparse
import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

from causalconcept.cli.preparing import quieten_libraries
from causalconcept.writing.files import atomic, write_text
from workflow import RESULTS
from workflow.flaws.cases import CLASSES, FAMILIES, Case, texts_of, train_classifier
from workflow.flaws.planting import FLAWS, SOUND
from workflow.flaws.scoring import score_case
from workflow.flaws.table import tables

WORK = RESULTS / "flaws"


def classifier_of(case: Case, data_dir: Path) -> Path:
    if not (folder := WORK / case.name).is_dir():
        with atomic(folder) as draft:
            train_classifier(case, texts_of(case, data_dir).train, draft)
    return folder


def row_of(case: Case, data_dir: Path) -> dict[str, object]:
    if not (file := WORK / f"{case.name}.json").is_file():
        models = (classifier_of(own, data_dir) for own in (case, replace(case, kind=SOUND)))
        write_text(file, json.dumps(score_case(case, texts_of(case, data_dir), *models)))
        print(case.name, flush=True)
    return json.loads(file.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description="Score cues and repairs on planted flaws.")
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--flaws", choices=FLAWS, default="test")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--publish", action="store_true")
    given = parser.parse_args()
    quieten_libraries()
    grid = product(given.seeds, CLASSES, FAMILIES, FLAWS[given.flaws])
    cases = [Case(given.flaws, data, family, kind, seed) for seed, data, family, kind in grid]
    rows = pd.DataFrame([row_of(case, given.data_dir) for case in cases])
    print(text := tables(rows))
    if given.publish:
        write_text(RESULTS / "published" / "flaws.md", text)
        write_text(RESULTS / "published" / "flaws.csv", rows.to_csv(index=False))


if __name__ == "__main__":
    main()
