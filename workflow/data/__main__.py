"""`python -m workflow.data DATA_DIR` records the fingerprints of the copies in that folder."""

import argparse
import json
from typing import Any

import pandas as pd

from causalconcept.writing.files import write_text
from workflow.config.loading import load_config
from workflow.data import locations
from workflow.data.corpora import checked
from workflow.data.fingerprints import RECORDED, fingerprint, hub_sources
from workflow.jobs.startup import as_sentence


def fingerprints(data_dir: str) -> dict[str, Any]:
    config, found = load_config("paper", {"data_dir": data_dir}), {}
    for name in config.table1_datasets:
        dataset = config.datasets[name].model_dump()
        files = locations.corpus_files(config, name)
        for split, file in zip(("train", "test"), files, strict=True):
            frame = checked(pd.read_parquet(file), file, dataset)
            is_subset = split == "train" and len(frame) < dataset["official_train_rows"]
            found[f"{name}/{split}"] = {
                "kind": "corpus",
                "sources": hub_sources(dataset["hub_id"], dataset["revision"], split),
                "files": [fingerprint(frame, "corpus") | ({"digest": None} if is_subset else {})],
            }
    for name, (files, *_, urls) in locations.releases(config).items():
        if missing := locations.why_missing(config, files):
            raise SystemExit(f"Error: {missing}; give a folder with every data set.")
        copies = [fingerprint(pd.read_parquet(file), name) for file in files]
        found[name] = {"kind": name, "sources": urls, "files": copies}
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir")
    with as_sentence():
        write_text(
            RECORDED, json.dumps(fingerprints(parser.parse_args().data_dir), indent=1) + "\n"
        )
