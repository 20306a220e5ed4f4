"""The report, built from the published records and from damaged copies of them."""

import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from workflow import ROOT
from workflow.experiments.paper import PAPER_TABLES
from workflow.report.building import build
from workflow.report.cost_tables import wall_time_and_memory
from workflow.report.page import write_page
from workflow.report.rebuilding import rebuild
from workflow.report.results import Results
from workflow.report.table import Number, Table

PUBLISHED = ROOT / "results" / "published" / "cpu"


def test_the_published_report_follows_from_its_records_without_torch(tmp_path):
    rebuild = "import sys, workflow.report.__main__; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", rebuild, PUBLISHED, tmp_path], cwd=ROOT, check=True)
    for file in [PUBLISHED / "measures.csv", PUBLISHED / "index.html", *PUBLISHED.glob("tables/*")]:
        assert (tmp_path / file.relative_to(PUBLISHED)).read_text() == file.read_text(), file.name


def test_the_readmes_table_has_the_published_values():
    table = pd.read_csv(PUBLISHED / "tables" / "table1.csv").query("Measure == 'ACE'")
    readme = (ROOT / "README.md").read_text()
    for _, row in table.iterrows():
        baselines = pd.to_numeric(row[["β-TCVAE", "k-means", "PCA", "ConceptSHAP"]], "coerce")
        values = (float(row["CausalConcept"]), row["CausalConcept (paper)"], baselines.max())
        cells = [f"{row['Model']} on {row['Data set']}", *(f"{value:.3f}" for value in values)]
        assert f"| {' | '.join(cells)} |" in readme
    assert len(table) == 6


@pytest.fixture
def edited(tmp_path):
    """The published results, after `change` has had the values of the records that match."""

    def load(changes):
        shutil.copytree(PUBLISHED / "records", tmp_path / "records")
        for pattern, change in changes.items():
            for file in tmp_path.glob(f"records/{pattern}.json"):
                record = json.loads(file.read_text())
                change(record["values"])
                file.write_text(json.dumps(record))
        return Results(tmp_path, "plan")

    return load


def test_the_report_is_built_even_if_every_method_failed(edited, tmp_path):
    def fail(values):
        values.update({run: {"failed": "it gave NaN"} for run in values})

    stages = ("fit", "measure", "keywords", "patches", "match_human")
    results = edited({**{f"{stage}-*": fail for stage in stages}, "coherence": dict.clear})
    for plan in tmp_path.glob("records/plan_*.json"):
        plan.unlink()
    rebuild(tmp_path, tmp_path)
    assert len(list(tmp_path.glob("figures/*.png"))) == 5
    for number in (1, 2, 3, 4, 5, 7):
        assert "failed: it gave NaN" in build(f"table{number}", results).markdown()


def test_table_4_says_why_it_is_empty(edited):
    results = edited({"plan": lambda plan: plan.update(studies={}, no_rationales="it was lost")})
    table = build("table4", results)
    assert "were not built, because it was lost" in table.markdown()
    assert r"\bottomrule" in table.latex()


def test_words_from_the_data_stay_text(edited, tmp_path):
    word = "=<script>|%"

    def plant(values):
        for found in values.values():
            found["keywords"] = {concept: {word: 1} for concept in found["keywords"]}
            found["examples"][0]["words"][0] = word

    results = edited({"keywords-ag_news-*[0t]": plant})
    write_page(tmp_path, PAPER_TABLES.outputs, tmp_path)
    page, table = (tmp_path / "index.html").read_text(), build("table2", results)
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert r"=\<script\>\|%" in table.markdown()
    assert r"\textless{}script\textgreater{}\textbar{}\%" in table.latex()
    assert f",'{word}\n" in table.csv()


def test_a_partial_copy_of_a_data_set_is_named():
    assert "44,146 of the 120,000" in build("table6", Results(PUBLISHED, "plan")).caption


def test_a_tables_csv_has_every_cell_unrounded(tmp_path):
    rows = [["a", Number(-0.12345, ".1f", 0.5)], ["a", Number(None, ".1f")]]
    table = Table("T", "Caption.", ["Group", "ACE"], rows, grouped=1)
    (tmp_path / "table.csv").write_text(table.csv())
    frame = pd.read_csv(tmp_path / "table.csv")
    assert frame.iloc[0].to_dict() == {"Group": "a", "ACE": -0.12345, "ACE (paper)": 0.5}
    assert frame["Group"][1] == "a"
    assert [list(map(str, row)) for row in table.shown_rows()] == [["a", "-0.1 (0.5)"], ["", "n/a"]]


def test_cost_counts_overlaps_once_and_skips_pauses():
    jobs = [("00:00", 20, 100), ("00:10", 20, 300), ("05:00", 5, 350)]
    records = [
        {"started": f"2026-01-01T00:{start}+00:00", "seconds": seconds, "peak_memory_mb": memory}
        for start, seconds, memory in jobs
    ]
    assert wall_time_and_memory(records) == (35, 400)


def test_the_readme_counts_the_published_verdicts():
    (counts,) = re.findall(
        r"Of (\d+ claims.*? inconclusive)", (PUBLISHED / "claims.md").read_text()
    )
    assert counts in (ROOT / "README.md").read_text()
