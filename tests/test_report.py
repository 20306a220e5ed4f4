"""The report, built from the published records, and from stored ones that are damaged."""

import io
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from causalconcept import InputError
from tests.helpers import built, results_of
from workflow import ROOT
from workflow.benchmark import STAGES
from workflow.report.building import Report
from workflow.report.cost import wall_time_and_memory
from workflow.report.measures import Measures
from workflow.report.page import rebuild, write_page
from workflow.report.table import MOST_ROWS, Number, Table

PUBLISHED = ROOT / "results" / "published" / "cpu"


@pytest.mark.slow
def test_the_published_report_follows_from_its_records_without_torch(tmp_path):
    rebuild = "import sys, workflow.report.__main__; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", rebuild, PUBLISHED, tmp_path], cwd=ROOT, check=True)
    for file in [PUBLISHED / "measures.csv", *PUBLISHED.rglob("*.md")]:
        assert (tmp_path / file.relative_to(PUBLISHED)).read_text() == file.read_text(), file.name
    page = re.sub('<p class="files">.*\n', "", (tmp_path / "index.html").read_text())
    assert page == (PUBLISHED / "index.html").read_text()


def test_measures_are_selected_grouped_and_exported():
    rows = [
        {"method": method, "seed": seed, "measure": "ace", "value": value}
        for method, seed, value in (("b", 0, 0.5), ("a", 0, 1), ("b", 1, 0.25), (None, 0, 9))
    ]
    measures = Measures.of(
        [*rows, rows[0] | {"value": 7}, rows[1] | {"seed": 5, "exported": False}]
    )
    assert [group.key("method") for group in measures.groups("method")] == ["b", "a"]
    assert measures.where(method="b", seed=[1, 2]).values("ace") == [0.25]
    assert (measures.where(method=None).value("ace"), measures.mean("racc")) == (9, None)
    assert pd.read_csv(io.StringIO(measures.csv()))["value"].tolist() == [0.5, 1, 0.25, 9]


@pytest.mark.parametrize(
    ("experiment", "measure", "cause"),
    [
        ("shapes", "rac", "no measure 'rac'; did you mean 'racc'"),
        ("shape", "racc", "finds no rows; it has read main, ablation, shapes"),
        ("shapes", "erased_effect", "add that to its `reads`"),
    ],
)
def test_a_mistake_in_a_tables_query_is_named(stored_run, experiment, measure, cause):
    results = results_of(stored_run, "paper_tables")
    with pytest.raises(InputError, match=cause):
        results.table("T", "", results.measures.where(experiment=experiment), ["method"], [measure])


def test_the_docs_table_has_the_published_values():
    text = built("table1", results_of(PUBLISHED, "paper_tables")).csv()
    table = pd.read_csv(io.StringIO(text)).query("Measure == 'ACE'")
    page = (ROOT / "docs/results.md").read_text()
    for _, row in table.iterrows():
        baselines = pd.to_numeric(row[["β-TCVAE", "k-means", "PCA", "ConceptSHAP"]], "coerce")
        values = (float(row["CausalConcept"]), row["CausalConcept (paper)"], baselines.max())
        cells = [f"{row['Model']} on {row['Data set']}", *(f"{value:.3f}" for value in values)]
        assert f"| {' | '.join(cells)} |" in page
    assert len(table) == 6


@pytest.fixture
def edited(stored_run, tmp_path):
    """The stored results, after `change` has had the values of the records that match."""

    def load(changes):
        shutil.copytree(stored_run / "records", tmp_path / "records")
        for pattern, change in changes.items():
            for file in tmp_path.glob(f"records/{pattern}.json"):
                record = json.loads(file.read_text())
                change(record["values"])
                file.write_text(json.dumps(record))
        return results_of(tmp_path, "paper_tables")

    return load


@pytest.mark.slow
def test_the_report_is_built_even_if_every_method_failed(edited, tmp_path):
    def fail(values):
        values.update({run: {"failed": "it gave NaN"} for run in values})

    stages = ("fit", "measure", "keywords", "patches", "match_human")
    results = edited({**{f"{stage}-*": fail for stage in stages}, "coherence": dict.clear})
    for plan in tmp_path.glob("records/plan_*.json"):
        plan.unlink()
    rebuild(Report(tmp_path, STAGES), tmp_path)
    assert len(list(tmp_path.glob("figures/*.png"))) == 5
    for number in (1, 2, 3, 4, 5, 7):
        assert "failed: it gave NaN" in built(f"table{number}", results).markdown()


def test_table_4_says_why_it_is_empty(edited):
    results = edited({"plan": lambda plan: plan.update(studies={}, no_rationales="it was lost")})
    table = built("table4", results)
    assert "were not built, because it was lost" in table.markdown()
    assert r"\bottomrule" in table.latex()


def test_words_from_the_data_stay_text(edited, tmp_path):
    word = "=<script>|%"

    def plant(values):
        for found in values.values():
            found["keywords"] = {concept: {word: 1} for concept in found["keywords"]}
            found["examples"][0]["words"][0] = word

    results = edited({"keywords-ag_news-*[0t]": plant})
    write_page(Report(tmp_path, STAGES), STAGES.by_name["paper_tables"].outputs, tmp_path)
    page, table = (tmp_path / "index.html").read_text(), built("table2", results)
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert r"=\<script\>\|%" in table.markdown()
    assert r"\textless{}script\textgreater{}\textbar{}\%" in table.latex()
    assert f",'{word}\n" in table.csv()


def test_a_partial_copy_of_a_data_set_is_named():
    assert "44,146 of the 120,000" in built("table6", results_of(PUBLISHED, "paper_tables")).caption


def test_a_tables_csv_has_every_cell_unrounded(tmp_path):
    rows = [["a", Number(-0.12345, ".1f", 0.5)], ["a", Number(None, ".1f")]]
    table = Table("T", "Caption.", ["Group", "ACE"], rows, grouped=1)
    (tmp_path / "table.csv").write_text(table.csv())
    frame = pd.read_csv(tmp_path / "table.csv")
    assert frame.iloc[0].to_dict() == {"Group": "a", "ACE": -0.12345, "ACE (paper)": 0.5}
    assert frame["Group"][1] == "a"
    assert shown(table) == [["a", "-0.1 (0.5)"], ["", "n/a"]]


def shown(table):
    return [list(map(str, row)) for part in table.parts() for row in part.shown_rows()]


def markdown_rows(table):
    lines = table.markdown().splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]


def test_table_1_has_the_papers_figures_in_rows_of_their_own_and_the_best_in_bold(stored_run):
    table = built("table1", results_of(stored_run, "paper_tables"))
    rows = markdown_rows(table)[2:]
    assert len(rows) == 36
    assert rows[0][:7] == ["IMDB", "Transformer", "This run", "83.3%", "ACE", "0.036", "**0.043**"]
    assert rows[3][2:] == ["Paper", "81.7%", "ACE", "0.037", "0.047", "0.001", "0.031", "**0.150**"]
    assert rows[12][-2:] == ["failed<sup>a</sup>", "**0.332**<sup>b</sup>"]
    assert "<sup>a</sup> failed: it collapsed" in table.markdown()
    assert r"\textbf{0.332}\textsuperscript{b}" in table.latex()
    assert r"\textsuperscript{b} A mean over the 6 concepts left" in table.latex()


def test_tables_3_and_5_compare_down_each_block_and_ties_are_all_bold(stored_run):
    results = results_of(stored_run, "paper_tables")
    third, fifth = (markdown_rows(built(name, results))[2:] for name in ("table3", "table5"))
    bold_racc = [row[1] for row in third if "**" in row[2]]
    assert bold_racc == ["No auto-encoding loss", "No causality loss", "CausalConcept"]
    assert [row[5] for row in fifth[:4]] == ["0.075", "**0.165**", "0.070", "**0.102**"]


def test_a_long_table_is_split_for_people_and_whole_for_programs():
    keys = [[data, model] for data in "AB" for model in "xy" for _ in range(MOST_ROWS // 2)]
    table = Table("T", "Caption.", ["Data", "Model", "N"], [[*key, "1"] for key in keys], 2)
    assert [(part.heading, part.header) for part in table.parts()] == [
        (data, ["Model", "N"]) for data in "AB"
    ]
    assert len(shown(table)) == len(keys) == table.csv().count("\n") - 1
    assert table.latex().count(r"\begin{table}") == 2
    longer = replace(table, rows=[*table.rows, table.rows[-1]])
    assert [part.heading for part in longer.parts()] == ["A, x", "A, y", "B, x", "B, y"]


def test_the_published_page_has_short_tables_and_no_interval_without_width():
    page = (PUBLISHED / "index.html").read_text()
    assert max(body.count("<tr") for body in re.findall("<tbody>.*?</tbody>", page, re.S)) <= 40
    assert not re.findall(r"\[([^,\]]+), \1\]", page)


def test_figures_that_would_mislead_get_a_bound_or_a_footnote(stored_run):
    evidence = results_of(stored_run, "evidence")
    layer = evidence.measures.where(experiment="layers", layer=9, method="causalconcept")
    assert evidence.cell(layer, "racc").interval == pytest.approx((0.025 ** (1 / 24), 1))
    assert "does not make it certain" in Number(1, ".2f", interval=(1, 1)).footnote
    assert "narrower" in Number(1, ".2f", interval=(0.999, 1)).footnote
    socrat = results_of(stored_run, "socrat")
    assert "It was trained for 4,000 steps." in built("socrat_bias", socrat).markdown()
    found = socrat.values("bias-biased_translator")
    found["vae"] |= {"word_dropped": [0.07, 0, 0.1], "word_never_dropped": [0.6, 0.5, 0.7]}
    table = built("socrat_bias", socrat).markdown()
    assert "in 7% of its samples, and never in 60%" in table and "not recorded" not in table
    found["vae"] = found["masked_lm"]
    assert "It was trained for" not in built("socrat_bias", socrat).markdown()


def test_out_of_distribution_effects_are_marked_for_one_seed_and_for_many(stored_run):
    place = {"dataset": "imdb", "model": "t5", "method": "causalconcept"}
    assert (
        "Out of distribution"
        not in built("table1", results_of(stored_run, "paper_tables")).markdown()
    )
    results, evidence = (results_of(stored_run, name) for name in ("paper_tables", "evidence"))
    for run in (*results.runs("main", **place), *evidence.runs("main", **place)[:2]):
        run["ace_off_data"] = 1
    assert re.search(
        "Out of distribution: .* after dropping 3", built("table1", results).markdown()
    )
    group = evidence.measures.where(experiment="main", **place)
    assert "Out of distribution in 2 of 5 seeds" in evidence.cell(group, "delta_acc").footnote
    assert not evidence.cell(group, "racc").footnote


def test_the_patches_leave_no_row_blank_and_none_is_black(stored_run):
    figure = built("patches", results_of(stored_run, "paper_tables")).draw()
    assert len(figure.axes) >= 6 * 5 and all(axes.images for axes in figure.axes)
    assert all(image.get_array().any(2).all() for axes in figure.axes for image in axes.images)


def test_cost_counts_overlaps_once_and_skips_pauses():
    jobs = [("00:00", 20, 100), ("00:10", 20, 300), ("05:00", 5, 350)]
    records = [
        {"started": f"2026-01-01T00:{start}+00:00", "seconds": seconds, "peak_memory_mb": memory}
        for start, seconds, memory in jobs
    ]
    assert wall_time_and_memory(records) == (35, 400)


def test_the_docs_count_the_published_verdicts():
    (counts,) = re.findall(
        r"Of (\d+ claims.*? inconclusive)", (PUBLISHED / "claims.md").read_text()
    )
    assert counts in (ROOT / "docs/results.md").read_text()
