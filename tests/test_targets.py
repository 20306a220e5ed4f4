"""Targets on their own, from an empty folder: what they schedule, and what a config adds."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
import yaml

from tests.running import dry_run, planned_jobs, snakemake
from toy_data.planted_text import sample_texts
from workflow import ROOT
from workflow.benchmark import STAGES
from workflow.report.building import Report
from workflow.report.page import rebuild

pytestmark = pytest.mark.slow
CPU = ["--config", "scale=cpu"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (["scale=huge"], "choose smoke, cpu or paper"),
        (["scael=smoke"], "did you mean 'scale'"),
        (["scale=smoke", "leaderboard={without: [tea]}"], "choose from knockout"),
        (["scale=smoke", "answers=lost.csv"], "no answers at lost.csv"),
        (["scale=cpu", "data_dir=nowhere"], "train.parquet is missing"),
    ],
)
def test_bad_input_stops_the_run_with_one_sentence_before_any_job(tmp_path, config, message):
    output = snakemake(tmp_path, "all", "--config", *config, succeeds=False)
    (sentence,) = [line for line in output.splitlines() if "Error" in line]
    assert message in sentence
    assert "Traceback" not in output
    assert not list(tmp_path.rglob("*.json"))


def test_a_table_schedules_only_its_own_jobs_by_name_or_by_file(tmp_path):
    whole = dry_run(tmp_path, "paper_tables", *CPU)
    expected = {"load_corpus": 2, "download_yelp_hat": 1, "train": 10, "fit": 43}
    assert expected.items() <= whole.items()
    for table, counts in (("table3", (1, 2, 2)), ("table5", (3, 6, 6))):
        jobs = dry_run(tmp_path, table, *CPU)
        assert (jobs["train"], jobs["fit"], jobs["evaluate"]) == counts
        assert jobs["total"] <= whole["total"] / 2
    by_file = dry_run(tmp_path, "results/cpu/tables/table5.tex", *CPU)
    assert by_file | {"table5": 1, "total": by_file["total"] + 1} == jobs


def test_cores_all_is_no_target(tmp_path):
    two, every = (dry_run(tmp_path, "paper_tables", *CPU, cores=cores) for cores in ("2", "all"))
    assert two == every and "intervals" not in every


def test_a_dry_run_writes_nothing_and_asks_no_server(tmp_path):
    class Counting(BaseHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)

    asked = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Counting) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}"
        through_it = dict.fromkeys(("HF_ENDPOINT", "http_proxy", "https_proxy"), url)
        online = {**through_it, "HF_HUB_OFFLINE": "0"}
        jobs = dry_run(tmp_path, "all", "--config", "scale=paper", environment=online)
        dry_run(tmp_path, "table6", environment=online)
        httpd.shutdown()
    expected = {"download_cebab": 1, "download_nettalk": 1, "train": 10}
    expected |= {"sequence_model": 5, "cpu_sequence_model": 2}
    assert expected.items() <= jobs.items()
    assert not asked
    # Snakemake keeps a cache of its own.
    assert [path.name for path in tmp_path.iterdir()] == [".snakemake"]
    assert not list(tmp_path.rglob("*.lock"))


def test_a_download_that_fails_says_so_and_is_tried_again(tmp_path, server):
    served, url = server
    target = "results/downloads/sequences/dailydialog.parquet"
    config = [*CPU, f"socrat={{data: {{dailydialog: {{urls: ['{url}/dialogues.txt']}}}}}}"]
    output = snakemake(tmp_path, target, *config, succeeds=False)
    assert f"Error: {url}/dialogues.txt gave no dailydialog file" in output
    (served / "dialogues.txt").write_text("Hi . __eou__ Tea ? __eou__\n")
    output = snakemake(tmp_path, target, "--jobs", "4", *config)
    assert pd.read_parquet(tmp_path / target)["reply"].tolist() == ["Tea ?"]
    # Nor does a limit on jobs lift the machine's caps.
    assert "real_cores" in output


def test_the_workflow_passes_snakemakes_lints(tmp_path):
    assert "in a good condition" in snakemake(tmp_path, "--lint", "--config", "scale=smoke")


def test_the_slurm_profile_gives_every_rule_that_can_use_a_gpu_its_resources():
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    text = "".join(file.read_text() for file in ROOT.glob("workflow/*/*.smk"))
    heading = r"^(?:rule|use rule \w+ as) (\w+)(?: with)?:"
    rules = dict(re.findall(heading + r"(.*?)(?=^\S|\Z)", text, re.MULTILINE | re.DOTALL))
    heavy = {name for name, body in rules.items() if "**heavy(" in body}
    assert heavy == set(profile["set-threads"])
    on_cpu = {name for name in heavy if "gpu_gb=lambda _: 0" in rules[name]}
    given_gpu = {name for name, given in profile["set-resources"].items() if given.get("gpu")}
    scoring = {"word_scores", "readability_score", "shortcut_score", "shortcut_identity"}
    assert on_cpu == {"cpu_sequence_model", *scoring}
    assert given_gpu == heavy - on_cpu
    assert set(profile["set-resources"]) <= set(rules)


def test_publishing_needs_a_finished_run(tmp_path):
    assert "No run has finished" in snakemake(tmp_path, "publish", succeeds=False)
    assert dry_run(tmp_path, "table6", "publish", *CPU)["table"] == 1


def test_a_config_alone_adds_a_classifier_and_a_data_set_to_table_1(tmp_path):
    rows = [(row.text, ["bad", "good"][row.label]) for row in sample_texts(600, "reviews", 0.5, 7)]
    pd.DataFrame(rows, columns=["body", "verdict"]).to_csv(tmp_path / "tickets.csv", index=False)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    roberta = {
        "label": "RoBERTa",
        "architecture": {"model_type": "roberta", "intermediate_size": 64, **sizes},
        "schedule": {"steps": 150, "learning_rate": 3e-3},
    }
    tickets = {"label": "Tickets", "source": "file", "file": "tickets.csv"}
    tickets |= {"labels": ["bad", "good"], "text_column": "body", "label_column": "verdict"}
    # To keep the test short.
    others = {"bert": {"schedule": {"steps": 1}}}
    others |= {name: {"only_if_named": True} for name in ("transformer", "t5")}
    config = {
        "scale": "smoke",
        "models": {"roberta": roberta, **others},
        "datasets": {"tickets": tickets},
    }
    (tmp_path / "mine.json").write_text(json.dumps(config))
    jobs = planned_jobs(snakemake(tmp_path, "table1", "--configfile", "mine.json"))
    assert jobs["train"] == 6

    run = tmp_path / "results/smoke"
    table = pd.read_csv(run / "tables/table1.csv").set_index(["Data set", "Model", "Measure"])
    cells = {(dataset, model) for dataset, model, _ in table.index}
    datasets = ("Planted reviews", "Planted news", "Tickets")
    assert cells == {(name, model) for name in datasets for model in ("BERT", "RoBERTa")}
    assert table.loc[("Tickets", "RoBERTa", "RAcc"), ["Accuracy", "PCA"]].astype(float).min() > 0.9
    assert not [name for name in table.columns if "paper" in name]

    def shown():
        return re.findall(r'<section id="(\w+)"', (run / "index.html").read_text())

    assert shown() == ["table1"]
    assert set(pd.read_csv(run / "measures.csv")["dataset"]) >= {"tickets", "planted_news"}
    snakemake(tmp_path, "results/smoke/tables/table6.md", "--configfile", "mine.json")
    assert shown() == ["table1", "table6"]
    snakemake(tmp_path, "table6", "--configfile", "mine.json", "--config", "n_concepts=4")
    assert shown() == ["table6"]
    (run / "index.html").unlink()
    output = snakemake(tmp_path, "table6", "--configfile", "mine.json", "--config", "n_concepts=4")
    assert "Nothing to be done" in output and shown() == ["table6"]
    rebuild(Report(run, STAGES), tmp_path / "again")
    assert {file.stem for file in tmp_path.glob("again/tables/*")} == {"table6"}
