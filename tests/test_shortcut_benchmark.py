"""The target `shortcuts`, and the tables that are published of it."""

import pandas as pd
import pytest

from tests.helpers import built, results_of
from tests.running import snakemake
from workflow import ROOT
from workflow.data import hatecheck
from workflow.jobs.records import read_record


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("shortcut_warnings", 5),
        ("shortcut_ranks", 3),
        ("shortcut_repairs", 3),
        ("shortcut_worst_groups", 8),
        ("shortcut_identity", 7),
    ],
)
def test_the_docs_give_the_published_figures(name, columns):
    table = built(name, results_of(ROOT / "results/published/cpu", "shortcuts"))
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8").replace("`", "")
    assert table.rows
    for row in table.rows:
        assert f"| {' | '.join(map(str, row[:columns]))} |" in page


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
