"""Concept explanations for neural classifiers.

The stable interface is the names in `__all__`, those of `causalconcept.socrat`, and the classes
for concept methods that the manual lists. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from causalconcept.errors import InputError

if TYPE_CHECKING:
    from causalconcept.comparison_results import Change, ChangedText, Group, WorstGroup
    from causalconcept.cue_results import Check, ClassFlips, Cue, Example, Proof, Share, Swap
    from causalconcept.explain.explainer import Explainer
    from causalconcept.explain.explanations import Explanations
    from causalconcept.results import Concept, Effect, Explanation, Presence
    from causalconcept.shortcuts.comparing import Comparison, compare
    from causalconcept.shortcuts.probing import Probe, probe
    from causalconcept.shortcuts.repairing import Repair, repair

__version__ = "0.1.0"
__all__ = [
    "Change",
    "ChangedText",
    "Check",
    "ClassFlips",
    "Comparison",
    "Concept",
    "Cue",
    "Effect",
    "Example",
    "Explainer",
    "Explanation",
    "Explanations",
    "Group",
    "InputError",
    "Presence",
    "Probe",
    "Proof",
    "Repair",
    "Share",
    "Swap",
    "WorstGroup",
    "compare",
    "probe",
    "repair",
]
_NAMES_IN = {
    "comparison_results": ("Change", "ChangedText", "Group", "WorstGroup"),
    "cue_results": ("Check", "ClassFlips", "Cue", "Example", "Proof", "Share", "Swap"),
    "explain.explainer": ("Explainer",),
    "explain.explanations": ("Explanations",),
    "results": ("Concept", "Effect", "Explanation", "Presence"),
    "shortcuts.comparing": ("Comparison", "compare"),
    "shortcuts.probing": ("Probe", "probe"),
    "shortcuts.repairing": ("Repair", "repair"),
}


def __getattr__(name: str) -> Any:
    """Import lazily, as torch takes seconds, which `--help` and the report rules do not need."""
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(import_module(f"causalconcept.{module}"), name)
    raise AttributeError(f"module 'causalconcept' has no attribute '{name}'")
