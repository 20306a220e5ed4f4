"""What a stage cost, on which hardware, and at which commit."""

from datetime import datetime

from workflow.jobs.records import Record
from workflow.report.results import Results
from workflow.report.table import Cell, Number, Table


def cost(results: Results) -> Table:
    steps: dict[str, list[Record]] = {}
    for name, record in results.records.items():
        steps.setdefault(name.partition("-")[0], []).append(record)
    steps["all"] = list(results.records.values())
    rows: list[list[Cell]] = []
    for step, records in steps.items():
        seconds, memory_mb = wall_time_and_memory(records)
        minutes = [sum(record["processor_seconds"] for record in records) / 60, seconds / 60]
        numbers = [Number(value, ".1f") for value in (*minutes, memory_mb / 1000)]
        rows.append([step, Number(len(records), "d"), *numbers])
    precisions = {record["hardware"].get("precision") for record in steps["all"]} - {None}
    caption = (
        f"What the stage cost, each job on {hardware(results)} in "
        f"{' and '.join(sorted(precisions))}. Processor time is summed over all threads, and is "
        "what to divide by the number of cores. Wall time counts while any job was at work, so it "
        "grows on a busy machine. Memory adds the peaks of jobs that overlapped: an upper bound."
    )
    if results.commit:
        caption += f" The stage was run at commit {results.commit}."
    header = ["Step", "Jobs", "Processor minutes", "Wall minutes", "Memory (GB)"]
    return Table("Cost", results.caption(caption), header, rows)


def hardware(results: Results, step: str = "") -> str:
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
