"""How often a flaw is warned of or ranked first, and the accuracy after each repair."""

from collections import Counter
from statistics import mean
from typing import get_args

from workflow.report.measures import Measures
from workflow.report.table import Cell, Number, Table
from workflow.shortcuts.results import ShortcutResults
from workflow.tasks.flaws import SOUND, EditKind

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
_STAGES = ("before", "repair", "DFR")
# How much accuracy a repair may lose, against the flawed model's on clean texts.
_TOLERANCES = {"accuracy_clean": 0.02, "accuracy_cued": 0.03}


def shortcut_warnings(results: ShortcutResults) -> Table:
    cases, _ = _cases(results)
    sound = [case for case in cases if _flaw(case) == SOUND]
    rows: list[list[Cell]] = []
    flawed = [case for case in cases if _flaw(case) != SOUND]
    groups = {kind.capitalize(): _of_kind(flawed, kind) for kind in map(_flaw, flawed)}
    groups |= {"All cues": [case for case in flawed if not _is_edit(case)], "All": flawed}
    for name, built in groups.items():
        own = [case for case in built if case.value("learned")]
        hits = [str(_in_top(own, method, 1)) for method in ("association", "random")]
        hits = ["", ""] if any(map(_is_edit, built)) else hits
        rows.append([name, *map(str, (len(built), len(own), _warned(own))), *hits])
    rows.append(["No flaw", count := str(len(sound)), "", str(_warned(sound)), count, count])
    checked = [case for case in sound if any(case.notes("failed"))]
    caption = (
        "Models whose report warns of their planted flaw, among those that learned it, found "
        "without labels. The baselines always warn, of the word most associated with a predicted "
        "class or of a random one, and so cannot name length or form. For models with no planted "
        "flaw, any warning of a cue, of "
        f"length or of form counts: {sum(any(case.notes('suspect')) for case in sound)} had one of "
        f"a cue, and {len(checked)} a failed check. In "
        f"{sum(case.value('replicated') for case in checked)} of those, probe fails it again on "
        "other texts."
    )
    header = ["Flaw", "Models", "Learned it", "The report warns", "Top word", "Random word"]
    return Table("Warning of a planted flaw", results.caption(caption), header, rows)


def shortcut_ranks(results: ShortcutResults) -> Table:
    learned = [case for case in _cases(results)[1] if not _is_edit(case)]
    flaws = list(dict.fromkeys(map(_flaw, learned)))
    rows: list[list[Cell]] = []
    for method, label in RANKINGS.items():
        row: list[Cell] = [label]
        for top in (1, 3):
            row.append(Number(_in_top(learned, method, top) / max(1, len(learned)), ".0%"))
        for own in (_of_kind(learned, flaw) for flaw in flaws):
            row.append(f"{_in_top(own, method, 1)}/{len(own)}")
        rows.append(row)
    caption = (
        "The planted cue's rank, found without labels; by kind of flaw, how often it is first. "
        f"Only the {len(learned)} models that learned their cue are scored. The decoy is among the "
        f"first three cues in {_in_top(learned, 'decoy', 3)} of them."
    )
    header = ["Ranking", "First", "Top three", *map(str.capitalize, flaws)]
    return Table("Ranking a planted cue", results.caption(caption), header, rows)


def shortcut_repairs(results: ShortcutResults) -> Table:
    learned = [case for case in _cases(results)[1] if not _is_edit(case)]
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
    caption = (
        "Mean accuracy after a repair, and the cases in which it is near the flawed model's "
        f"accuracy on clean texts. The verdicts of repair itself: {_verdicts(learned)}."
    )
    header = ["Repair", "Clean texts", "With the cue"]
    header += ["Clean, within 2 points", "With the cue, within 3"]
    return Table("Repairing a planted cue", results.caption(caption), header, rows)


def shortcut_worst_groups(results: ShortcutResults) -> Table:
    learned = [case for case in _cases(results)[1] if _is_edit(case)]
    rows: list[list[Cell]] = []
    for kind in (*dict.fromkeys(map(_flaw, learned)), "all") if learned else ():
        own = [case for case in learned if kind in (_flaw(case), "all")]
        none, ours, dfr, ceiling = means = [
            mean(case.where(method=method).value("accuracy_worst_group") for case in own)
            for method in ("original", "repair", "dfr", "retraining")
        ]
        closed = [Number((value - none) / (ceiling - none), ".0%") for value in (ours, dfr)]
        rows.append([kind.capitalize(), str(len(own)), *(Number(m, ".1%") for m in means), *closed])
    caption = (
        "Mean worst-group accuracy, where a group is one label's texts with the flaw's edit or "
        "without it, and the share of the way from no repair to retraining on clean data. repair "
        "gets labels. DFR also gets texts in which the edit is independent of them. The verdicts "
        f"of repair itself: {_verdicts(learned)}."
    )
    header = ["Flaw", "Models", "None", "repair", "DFR", "Retraining"]
    header += ["Closed by repair", "Closed by DFR"]
    return Table("Repairing a flaw of length or form", results.caption(caption), header, rows)


def shortcut_identity(results: ShortcutResults) -> Table:
    found, methods = results.measures.where(experiment="identity"), ("original", "repair", "dfr")
    rows: list[list[Cell]] = []
    for group in found.where(measure="recall").groups("dataset"):
        own = found.where(dataset=group.key("dataset"))
        rates = (
            Number(own.where(method=method).mean(measure), ".0%")
            for measure in ("false_positives", "recall")
            for method in methods
        )
        rows.append([group.key("dataset").capitalize(), *rates])
    caption = "No toxicity model was trained."
    if rows:
        accuracies = (f"{found.where(method=method).mean('accuracy'):.1%}" for method in methods)
        places = ", ".join(str(place or "none") for place in found.values("place"))
        caption = (
            "A classifier of tweets (Davidson et al., 2017) on HateCheck (Röttger et al., 2021): "
            "its false positives on neutral and positive statements about a group, and its recall "
            "on hateful ones. Accuracy on held-out tweets is {} before, {} after repair --check "
            "group, and {} after DFR. ".format(*accuracies)
            + "The highest false positive rate of any group and seed after repair is "
            f"{max(found.where(method='repair').values('false_positives')):.0%}. By seed, the "
            f"place of the check sexuality among the report's warnings is {places}. The verdicts "
            f"of repair itself: {_verdicts([found])}."
        )
    header = [f"{title}, {name}" for title in ("False positives", "Recall") for name in _STAGES]
    return Table(
        "A toxicity model's identity bias", results.caption(caption), ["Group", *header], rows
    )


def _cases(results: ShortcutResults) -> tuple[list[Measures], list[Measures]]:
    """All cases, and those whose model learned its flaw."""
    planted = results.measures.where(experiment="shortcuts")
    cases = list(planted.groups("dataset", "model", "seed"))
    return cases, [case for case in cases if case.value("learned")]


def _of_kind(cases: list[Measures], kind: str) -> list[Measures]:
    return [case for case in cases if _flaw(case) == kind]


def _warned(cases: list[Measures]) -> int:
    return sum(bool(case.value("warned")) for case in cases)


def _verdicts(cases: list[Measures]) -> str:
    verdicts = Counter(verdict for case in cases for verdict in case.notes("verdict"))
    return ", ".join(f"{name} {count}" for name, count in verdicts.most_common()) or "none"


def _is_edit(case: Measures) -> bool:
    return _flaw(case) in get_args(EditKind)


def _flaw(case: Measures) -> str:
    return case.key("dataset").rpartition("_")[2]


def _in_top(cases: list[Measures], method: str, top: int) -> int:
    return sum(rank <= top for case in cases for rank in case.where(method=method).values("rank"))
