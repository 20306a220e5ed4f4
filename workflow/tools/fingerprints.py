"""Record the fingerprints of the data sets in a folder, which downloads are checked against."""

import json

import pandas as pd

from causalconcept.writing.files import write_text
from workflow.benchmark import STAGES, load_config
from workflow.data import locations
from workflow.data.corpora import checked
from workflow.data.fingerprints import RECORDED, fingerprint, hub_sources


def run(data_dir: str) -> None:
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
                **fingerprint(frame, "corpus") | ({"digest": None} if is_subset else {}),
            }
    for name, download in STAGES.downloads(config).items():
        if missing := locations.why_missing(config, [download.file]):
            raise SystemExit(f"Error: {missing}; give a folder with every data set.")
        copy = fingerprint(pd.read_parquet(download.file), name)
        found[name] = {"kind": name, "sources": download.urls, **copy}
    write_text(RECORDED, json.dumps(found, indent=1) + "\n")
