"""The workflow on a machine with the stand-in for a GPU."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
import yaml

from tests.fake_gpu import machine_with
from tests.helpers import planned
from tests.running import snakemake
from workflow.benchmark import STAGES
from workflow.jobs.records import read_record

pytestmark = pytest.mark.slow
FAKE_GPU = "from tests.fake_gpu import fake_gpu\n(held := fake_gpu()).__enter__()"
METHODS = {
    name: {"label": name, "class": "tests.greedy_methods.Greedy", "options": {"gb": gb}}
    for name, gb in (("large", 5), ("too_large", 50))
}
CONFIG = ["--configfile", Path(__file__).with_name("tiny_benchmark.yaml")]
TRIALS = ["results/smoke/work/trials/planted_news-bert.json"]
ON_CPU = ("word_scores", "model-masked_lm", "model-t5_translator")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return machine_with(tmp_path_factory.mktemp("machine") / "bin", FAKE_GPU)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, machine):
    folder = tmp_path_factory.mktemp("run")
    plan = planned("smoke", yaml.safe_load(CONFIG[1].read_text()))
    names = {name for stage in STAGES if stage.in_all for name in plan.records[stage.name]}
    # A search fits and scores each method, so few of the leaderboard's other jobs need to run.
    repeats = re.compile(
        r"score-(?!oracle-shortcut)|search-.*-dev_planted|audit-planted|task-planted"
    )
    files = [f"results/smoke/records/{name}.json" for name in names if not repeats.match(name)]
    snakemake(folder, *files, *TRIALS, "--show-failed-logs", *CONFIG, environment=machine)
    return folder


@pytest.fixture(scope="module")
def records(folder):
    files = [*folder.glob("results/smoke/records/*"), *map(folder.joinpath, TRIALS)]
    return {record["job"]: record for record in map(read_record, files)}


def test_every_kind_of_job_keeps_its_tensors_on_the_gpu(records):
    devices = {name: record["hardware"].get("device") for name, record in records.items()}
    assert {name for name, device in devices.items() if device == "cpu"} == {*ON_CPU}
    assert {name.partition("-")[0] for name, device in devices.items() if device == "cuda"} == {
        *("train", "activations", "fit", "evaluate", "completeness", "known_concepts"),
        *("keywords", "patches", "match_human", "short", "task", "search", "score", "audit"),
        *("model", "align", "bias", "sampling", "gender", "examples", "samples", "words", "trial"),
    }
    assert records["train-planted_news-bert"]["hardware"]["precision"] == "bf16"
    assert not [name for name, record in records.items() if '"crashed"' in json.dumps(record)]


def test_a_job_that_runs_out_of_memory_is_retried_alone_and_then_stops(folder, machine):
    searches = [f"results/smoke/records/search-{name}-dev_shortcut_word.json" for name in METHODS]
    more = ["--config", f"leaderboard={json.dumps({'methods': METHODS})}", "--keep-going"]
    output = snakemake(folder, *searches, *CONFIG, *more, succeeds=False, environment=machine)
    assert output.count("starts again alone") == 2
    assert re.findall(r"Memory ran out, so search-(\w+)", output) == ["too_large"]
    trials = json.loads((folder / searches[0]).read_text())["values"]["trials"]
    assert trials and all("factors" in trial for trial in trials)
    assert not (folder / searches[1]).exists()


def test_at_the_papers_scale_few_jobs_need_a_12_gb_card_to_themselves(tmp_path, machine):
    # A dry run asks no server.
    online = machine | {"HF_HUB_OFFLINE": "0"}
    output = snakemake(tmp_path, "all", "--dry-run", "--quiet", "host", environment=online)
    assert "scale=paper, because there is a GPU" in output
    asked = Counter(int(gb) for gb in re.findall(r"real_gpu_gb=(\d+)", output))
    print(f"Jobs by the GB that they ask for: {sorted(asked.items())}")
    # Of the 10 GB that are shared out.
    small = sum(count for gb, count in asked.items() if 0 < gb <= 5)
    assert asked[10] == 12 and small > 0.92 * asked.total()
    assert asked[0] == len(ON_CPU)
