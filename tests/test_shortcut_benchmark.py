"""The target `shortcuts`, and the tables that are published of it."""

import pandas as pd
import pytest

from tests.helpers import SMOKE
from tests.running import snakemake
from workflow import ROOT
from workflow.jobs.records import read_record
from workflow.report.measures import Measures
from workflow.shortcuts.results import ShortcutResults
from workflow.shortcuts.tables import shortcut_ranks, shortcut_repairs


def test_the_published_tables_follow_from_their_rows():
    frame = pd.read_csv(ROOT / "results/published/flaws.csv").astype(object)
    frame = frame.rename(columns={"dataset": "corpus", "family": "model", "kind": "flaw"})
    rows = frame.where(frame.notna(), None).drop(columns="flaws").to_dict("records")
    cases = [{key: row.pop(key) for key in ("corpus", "model", "flaw", "seed")} for row in rows]
    records = {
        "shortcut-{corpus}-{model}-{flaw}-seed{seed}".format(**case): {"values": row}
        for case, row in zip(cases, rows, strict=True)
    }
    results = ShortcutResults(SMOKE.config, {"values": {"cases": cases}}, records, Measures.of([]))
    ranks, repairs = shortcut_ranks(results), shortcut_repairs(results)
    published = " ".join((ROOT / "results/published/flaws.md").read_text("utf-8").split())
    # That run had no random ranking.
    for row in (*ranks.rows[:-1], *repairs.rows):
        assert f"| {' | '.join(map(str, row))} |" in published.replace("`", "")
    assert "planted cue in 28 of 72 flawed models, and of another in 1." in ranks.caption
    assert "in 0 of 12 sound" in ranks.caption and "worked 67, did harm 5" in repairs.caption


@pytest.mark.slow
def test_the_target_finds_and_repairs_a_planted_word(tmp_path):
    snakemake(tmp_path, "shortcuts", "--config", "scale=smoke")
    rows = pd.read_csv(tmp_path / "results/smoke/measures.csv").query(
        "dataset.str.endswith('word')"
    )
    value = rows.set_index(["method", "measure"])["value"]
    assert value["leave_one_out", "rank"] == 1 < value["random", "rank"]
    # In so small an embedding, the cue may be merged with a topic word that acts alike.
    (record,) = tmp_path.glob("results/smoke/records/shortcut-*-word-seed0.json")
    assert "thereby" in read_record(record)["values"]["first_cue"]
    assert value["original", "accuracy_cued"] + 0.2 < value["repair", "accuracy_cued"]
    assert "Gradient norm" in (tmp_path / "results/smoke/index.html").read_text()
