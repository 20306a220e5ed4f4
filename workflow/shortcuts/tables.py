"""How often each method ranks the planted cue first, and the accuracy after each repair."""

from collections import Counter

from workflow.report.measures import Measures
from workflow.report.table import Cell, Number, Table
from workflow.shortcuts.results import ShortcutResults
from workflow.tasks.flaws import SOUND

RANKINGS = {
    "cues": "Cues",
    "gradient_norm": "Gradient norm",
    "leave_one_out": "Leave-one-out",
    "association": "Word-class association",
    "concepts": "Concepts",
    "random": "Random",
}
REPAIRS = {
    "original": "None",
    "repair": "repair",
    "erasing": "Erasing its concepts",
    "leace": "LEACE",
    "retraining": "Retraining on clean data",
}
# How much accuracy a repair may lose, against the flawed model's on clean texts.
_TOLERANCES = {"accuracy_clean": 0.02, "accuracy_cued": 0.03}


def shortcut_ranks(results: ShortcutResults) -> Table:
    cases, learned = _cases(results)
    sound = [case for case in cases if _flaw(case) == SOUND]
    flaws = list(dict.fromkeys(map(_flaw, learned)))
    rows: list[list[Cell]] = []
    for method, label in RANKINGS.items():
        row: list[Cell] = [label]
        for top in (1, 3):
            row.append(Number(_in_top(learned, method, top) / max(1, len(learned)), ".0%"))
        for own in ([case for case in learned if _flaw(case) == flaw] for flaw in flaws):
            row.append(f"{_in_top(own, method, 1)}/{len(own)}")
        rows.append(row)
    warned, false_alarms = (sum(any(c.notes("suspect")) for c in own) for own in (learned, sound))
    right = sum(case.value("suspect_is_planted") for case in learned)
    caption = (
        "The planted cue's rank, found without labels; by kind of flaw, how often it is first. "
        f"{len(learned)} of {len(cases) - len(sound)} models learned their flaw, and only those "
        f"are scored. The decoy is among the first three cues in "
        f"{_in_top(learned + sound, 'decoy', 3)} of {len(learned + sound)} models. The report "
        f"warns of the planted cue in {right} of {len(learned)} flawed models, and of another in "
        f"{warned - right}. It warns of some cue in {false_alarms} of {len(sound)} sound models."
    )
    header = ["Ranking", "First", "Top three", *map(str.capitalize, flaws)]
    return Table("Finding a planted flaw", results.caption(caption), header, rows)


def shortcut_repairs(results: ShortcutResults) -> Table:
    _, learned = _cases(results)
    before = [case.where(method="original").value("accuracy_clean") for case in learned]
    rows: list[list[Cell]] = []
    for method, label in REPAIRS.items() if learned else ():
        means, counts = [], []
        for measure, tolerance in _TOLERANCES.items():
            after = [case.where(method=method).value(measure) for case in learned]
            near = (
                round(old - new, 6) <= tolerance for old, new in zip(before, after, strict=True)
            )
            means.append(Number(sum(after) / len(after), ".1%"))
            counts.append(f"{sum(near)}/{len(after)}")
        rows.append([label, *means, *counts])
    verdicts = Counter(verdict for case in learned for verdict in case.notes("verdict"))
    listed = ", ".join(f"{name} {count}" for name, count in verdicts.most_common())
    caption = (
        "Mean accuracy after a repair, and the cases in which it is near the flawed model's "
        f"accuracy on clean texts. The verdicts of repair itself: {listed or 'none'}."
    )
    header = ["Repair", "Clean texts", "With the cue"]
    header += ["Clean, within 2 points", "With the cue, within 3"]
    return Table("Repairing a planted flaw", results.caption(caption), header, rows)


def _cases(results: ShortcutResults) -> tuple[list[Measures], list[Measures]]:
    """All cases, and those whose model learned its flaw."""
    cases = list(results.measures.groups("dataset", "model", "seed"))
    return cases, [case for case in cases if case.value("learned")]


def _flaw(case: Measures) -> str:
    return case.key("dataset").rpartition("_")[2]


def _in_top(cases: list[Measures], method: str, top: int) -> int:
    return sum(rank <= top for case in cases for rank in case.where(method=method).values("rank"))
