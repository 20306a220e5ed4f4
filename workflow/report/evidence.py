"""The records of the stage `evidence`, joined up, and tables of means with intervals."""

from collections.abc import Sequence
from typing import Any

from workflow.report.results import Run, StageResults
from workflow.report.table import Cell, Number, Table

Group = dict[str, Any]
INTERVALS = "Square brackets hold 95% intervals"
# For each measure: its heading, its format, and the range that it cannot leave.
_SHARE, _SIGNED, _SIZE = (0, 1), (-1, 1), (0, float("inf"))
COLUMNS: dict[str, tuple[str, str, tuple[float, float]]] = {
    "racc": ("RAcc", ".1%", _SHARE),
    "ace": ("ACE", ".3f", _SHARE),
    "delta_acc": ("ΔAcc", ".1%", _SHARE),
    "concepts_left": ("Concepts left", ".1f", _SIZE),
    "ace_less_causalconcept": ("ACE minus CausalConcept's", "+z.3f", _SIGNED),
    "delta_acc_less_causalconcept": ("ΔAcc minus CausalConcept's", "+z.1%", _SIGNED),
    "c_npmi": ("c_npmi", "z.2f", _SIGNED),
    "ci": ("CI, marked words", ".2f", _SHARE),
    "ci_other": ("CI, other words", ".2f", _SHARE),
    "average_precision": ("Average precision", ".2f", _SHARE),
    "erased_effect": ("Erased effect", ".3f", _SHARE),
    "erased_flips": ("Flipped", ".1%", _SHARE),
    "erased_effect_present": ("Effect where present", ".3f", _SHARE),
    "erased_flips_present": ("Flipped where present", ".1%", _SHARE),
    "top_three_less_control": ("Top three minus control's", "+z.3f", _SIGNED),
    "largest_cosine": ("Largest cosine", ".2f", _SHARE),
    "stability": ("Stability", ".2f", _SHARE),
    "causal_found": ("Causal found", ".1f", _SIZE),
    "correlated_reported": ("Correlated reported", ".1f", _SIZE),
    "correlated_reported_by_ice": ("Correlated reported by ICE", ".1f", _SIZE),
    "f1": ("F1", ".2f", _SHARE),
    "f1_by_ice": ("F1 by ICE", ".2f", _SHARE),
    "f1_shapes": ("Shapes", ".2f", _SHARE),
    "f1_planted": ("Planted text", ".2f", _SHARE),
    "f1_shortcut": ("Shortcut", ".2f", _SHARE),
    "f1_less_default": ("F1 minus the default's", "+z.2f", _SIGNED),
    "rank_correlation": ("Rank correlation", "z.2f", _SIGNED),
    "rank_correlation_by_ice": ("Rank correlation by ICE", "z.2f", _SIGNED),
    "accuracy_won_back": ("Accuracy won back", "z.1%", _SIGNED),
    "edit_r2": ("R² of the change", "z.2f", (-float("inf"), 1)),
    "edit_precision": ("Average precision", ".2f", _SHARE),
    "edit_chance": ("Chance", ".2f", _SHARE),
}
_KEYS = {
    "dataset": "Data set",
    "model": "Model",
    "layer": "Layer",
    "n_concepts": "Concepts",
    "method": "Method",
}


def estimate(measures: dict[str, list[float]], name: str) -> Number:
    _, number_format, (least, most) = COLUMNS[name]
    if name not in measures:
        return Number(None, number_format)
    value, low, high = measures[name]
    return Number(value, number_format, interval=(max(low, least), min(high, most)))


def headings(measures: Sequence[str]) -> list[str]:
    return [COLUMNS[name][0] for name in measures]


class Evidence(StageResults):
    plan_record = "plan_evidence"
    run_stages = ("keywords", "examine")

    @property
    def summaries(self) -> dict[str, Any]:
        return self.values("intervals")

    @property
    def default(self) -> str:
        return self.settings["evidence"]["default_method"]

    @property
    def shortcut_learned(self) -> bool:
        return "shortcut" in self.summaries["ground_truth"]

    def effect_rows(self, *keys: str) -> str:
        """A caption's sentence on those of these limits that are set."""
        limits = self.settings["evidence"]["effect_rows"]
        places = {"t5": "T5", "layers": "each layer", "planted": "the planted text"}
        parts = [
            f"{limits[key]} test rows for {places.get(key, f'the {key}')}"
            for key in keys
            if limits[key]
        ]
        return f"Effects are measured on {', '.join(parts)}. " if parts else ""

    def groups(self, *experiments: str, **wanted: Any) -> list[Group]:
        """A group is one method's seeds at one site."""
        groups = [group for name in experiments for group in self.summaries["groups"][name]]
        return [group for group in groups if wanted.items() <= group.items()]

    def runs_of(self, group: Group) -> list[Run]:
        return [self._runs[name] for name in group["runs"]]

    def seeds(self, group: Group) -> Cell:
        runs = self.runs_of(group)
        notes = [
            f"{what} failed in {len(reasons)} of {len(runs)}: {reasons[0]}"
            for key, what in (("failed", "the fit"), ("decoder_failed", "the decoder"))
            if (reasons := [run[key] for run in runs if key in run])
        ]
        return Number("; ".join(notes) or len(runs), "d")

    def table(
        self,
        title: str,
        caption: str,
        groups: list[Group],
        keys: Sequence[str],
        measures: Sequence[str],
    ) -> Table:
        """One row for each group, named by its `keys`."""
        rows: list[list[Cell]] = [
            [
                *(self._name(group[key]) for key in keys),
                *(estimate(group["measures"], name) for name in measures),
                self.seeds(group),
            ]
            for group in groups
        ]
        header = [*(_KEYS[key] for key in keys), *headings(measures), "Seeds"]
        return Table(title, self.caption(caption), header, rows, grouped=len(keys) - 1)

    def _name(self, value: str | int) -> str:
        return self.label(value) if isinstance(value, str) else str(value)

    def _seeds(self) -> str:
        return f"seeds from {self.settings['seed']}"
