"""What each stage cost, and on which hardware."""

from datetime import datetime

from workflow import legacy
from workflow.jobs.records import Record
from workflow.report.results import StageResults
from workflow.report.table import Cell, Number, Table


def cost(results: StageResults, training: str = "train") -> Table:
    steps: dict[str, list[Record]] = {}
    for name, record in results.records.items():
        steps.setdefault(legacy.step_of(name), []).append(record)
    steps["all"] = list(results.records.values())
    rows: list[list[Cell]] = []
    for step, records in steps.items():
        seconds, memory_mb = wall_time_and_memory(records)
        minutes = [sum(record["processor_seconds"] for record in records) / 60, seconds / 60]
        numbers = [Number(value, ".1f") for value in (*minutes, memory_mb / 1000)]
        rows.append([step, Number(len(records), "d"), *numbers])
    precisions = {record["hardware"].get("precision") for record in steps["all"]} - {None}
    caption = (
        f"What the stage cost, each job on {hardware(results, training)} in "
        f"{' and '.join(sorted(precisions))}. Processor time is summed over all threads, and is "
        "what to divide by the number of cores. Wall time counts while any job was at work, so it "
        "grows on a busy machine. Memory adds the peaks of jobs that overlapped: an upper bound."
    )
    header = ["Step", "Jobs", "Processor minutes", "Wall minutes", "Memory (GB)"]
    return Table("Cost", results.caption(caption), header, rows)


def evidence_cost(results: StageResults) -> Table:
    return cost(results)


def budgets_cost(results: StageResults) -> Table:
    return cost(results, "fit")


def leaderboard_cost(results: StageResults) -> Table:
    return cost(results, "task")


def socrat_cost(results: StageResults) -> Table:
    return cost(results, "model")


def hardware(results: StageResults, step: str) -> str:
    records = (record for name, record in results.records.items() if name.startswith(step))
    names = {
        used["name"]
        if used["device"] == "cuda"
        else f"{used['threads']} thread{'s' * (used['threads'] > 1)} of an {used['machine']} CPU "
        f"({used['name']})"
        for used in (record["hardware"] for record in records)
        if "device" in used
    }
    return " and ".join(sorted(names))


def wall_time_and_memory(records: list[Record]) -> tuple[float, int]:
    events = []
    for record in records:
        start, memory = (
            datetime.fromisoformat(record["started"]).timestamp(),
            record["peak_memory_mb"],
        )
        events += [(start, memory), (start + record["seconds"], -memory)]
    busy, previous, held, peak = 0.0, 0.0, 0, 0
    for moment, change in sorted(events):
        busy += moment - previous if held else 0
        previous, held = moment, held + change
        peak = max(peak, held)
    return busy, peak
