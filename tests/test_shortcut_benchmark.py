"""The target `shortcuts`, and the tables that are published of it."""

import pandas as pd
import pytest

from tests.helpers import SMOKE
from tests.running import snakemake
from workflow import ROOT
from workflow.data import hatecheck
from workflow.jobs.records import read_record
from workflow.report.measures import Measures
from workflow.shortcuts.results import ShortcutResults
from workflow.shortcuts.tables import shortcut_ranks, shortcut_repairs, shortcut_warnings


def test_the_published_tables_follow_from_their_rows():
    frame = pd.read_csv(ROOT / "results/published/flaws.csv").astype(object)
    frame = frame.rename(columns={"dataset": "corpus", "family": "model", "kind": "flaw"})
    # That run had no checks, so its only warnings were of cues.
    sound = frame["flaw"] == "none"
    frame["warned"] = frame["suspect_is_planted"].mask(sound, frame["suspect"].notna())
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
    *_, flawed, unflawed = shortcut_warnings(results).rows
    assert (flawed[1:4], unflawed[1:4]) == (["72", "72", "28"], ["12", "", "0"])
    assert "worked 67, did harm 5" in repairs.caption


def test_hatecheck_keeps_its_hateful_cases_and_its_harmless_statements(server, tmp_path):
    folder, url = server
    cases = [
        (" a ", "hateful", "threat_dir_h", "women"),
        ("b", "non-hateful", "ident_pos_nh", "women"),
        ("c", "non-hateful", "counter_ref_nh", "women"),
        ("d", "non-hateful", "profanity_nh", None),
    ]
    columns = ["test_case", "label_gold", "functionality", "target_ident"]
    pd.DataFrame(cases, columns=columns).to_csv(folder / "cases.csv")
    hatecheck.download([f"{url}/cases.csv"]).to_parquet(file := tmp_path / "cases.parquet")
    assert hatecheck.read_cases(file).set_index("text")["hateful"].to_dict() == {"a": 1, "b": 0}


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


@pytest.mark.slow
def test_the_target_finds_and_repairs_planted_punctuation(tmp_path):
    own = "shortcuts={flaws: [punctuation], development: true}"
    snakemake(tmp_path, "shortcuts", "--config", "scale=smoke", own)
    warnings, groups = (
        pd.read_csv(tmp_path / f"results/smoke/tables/shortcut_{name}.csv").iloc[0]
        for name in ("warnings", "worst_groups")
    )
    assert (warnings["Flaw"], warnings["The report warns"]) == ("Punctuation", 1)
    assert min(groups["repair"], groups["DFR"]) > groups["None"]
