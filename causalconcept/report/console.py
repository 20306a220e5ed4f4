"""The concepts as a few lines of plain text."""

from collections.abc import Sequence

from causalconcept.errors import printable
from causalconcept.results import Concept, Effect

_KEYWORDS = 6


def overview(concepts: Sequence[Concept], control: Effect, cautions: Sequence[str]) -> str:
    """Return a line for each concept, then the control's effect and the cautions."""
    toward = [printable(concept.pushes_toward or "-") for concept in concepts]
    width = max(map(len, [*toward, "Toward"]))
    lines = [f"Id  Effect  Texts  {'Toward':{width}}  Keywords"]
    lines += [
        f"{concept.id:2}  {concept.effect.mean:6.3f}  {concept.share:5.0%}  {label:{width}}  "
        + " ".join(concept.keywords[:_KEYWORDS])
        + ("" if concept.beats_control else "  (may be chance)")
        for concept, label in zip(concepts, toward, strict=True)
    ]
    lines.append(f"    {control.mean:6.3f}  for a random direction")
    lines += [f"Weak: {caution}" for caution in cautions]
    return "\n".join(map(printable, lines))
