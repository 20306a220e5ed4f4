"""The tools: their arguments, speed.csv, and the verdicts on threads and precision."""

import inspect
from importlib import import_module

import pandas as pd
import pytest

from workflow import ROOT
from workflow.tools import CASES, harness, precision, speed, speed_cases, threads
from workflow.tools.__main__ import build_parser

PUBLISHED = ROOT / "results/published/speed.csv"


@pytest.mark.parametrize(
    "command",
    ["speed", "explain MODEL DATA", "socrat", "scale", "families", "kills", "threads", "precision"],
)
def test_each_tool_takes_the_arguments_of_its_command(command):
    arguments = vars(build_parser().parse_args(command.split()))
    run = import_module(f"workflow.tools.{arguments.pop('tool')}").run
    assert set(inspect.signature(run).parameters) == set(arguments)


def test_every_published_case_can_be_timed():
    assert tuple(pd.read_csv(PUBLISHED)["case"].unique()) == CASES
    assert all(inspect.isgeneratorfunction(getattr(speed_cases, case)) for case in CASES)


def test_timing_one_case_keeps_the_other_rows(tmp_path, monkeypatch):
    table = tmp_path / "speed.csv"
    table.write_bytes(PUBLISHED.read_bytes())
    monkeypatch.setattr(speed, "TABLE", table)
    monkeypatch.setattr(speed_cases, "removal", lambda _: [speed_cases.Timing("a loop", 2, 5)])
    speed.run(None, ["removal"])
    expected = pd.read_csv(PUBLISHED)
    expected.loc[expected["case"] == "removal", ["baseline", "ratio"]] = ["a loop", 2.5]
    pd.testing.assert_frame_equal(pd.read_csv(table), expected)


def test_threads_fails_on_a_measure_beyond_its_tolerance_and_ignores_timings(tmp_path):
    def values(racc, seconds):
        path = tmp_path / "results/smoke/measures.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"method,measure,value\npca,racc,{racc}\npca,seconds,{seconds}\n")
        return harness.measures(tmp_path).astype(float)

    threads.compare(values(0.9, 1), values(0.93, 50))
    with pytest.raises(SystemExit, match="too far: racc"):
        threads.compare(values(0.9, 1), values(0.8, 1))


def test_precision_fails_on_a_mean_that_is_missing_or_beyond_the_range_of_the_seeds():
    rows = [("ag_news", seed, *keys) for keys in precision.COMPARED for seed in "01"]
    index = pd.MultiIndex.from_tuples(rows, names=["dataset", "seed", *precision.KEYS])
    fp32 = pd.Series([0.5, 0.6] * len(precision.COMPARED), index)
    precision.compare(fp32, fp32 + 0.09)
    with pytest.raises(SystemExit, match="28 of 28 means"):
        precision.compare(fp32, fp32 + 0.11)
    with pytest.raises(SystemExit, match="1 of 28 means"):
        precision.compare(fp32, fp32.iloc[2:])
