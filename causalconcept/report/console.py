"""The concepts as a few lines of plain text."""

from collections.abc import Sequence

from causalconcept.results import Concept, Effect

_KEYWORDS = 6


def overview(concepts: Sequence[Concept], control: Effect, cautions: Sequence[str]) -> str:
    toward = [concept.pushes_toward or "-" for concept in concepts]
    width = max(map(len, [*toward, "Toward"]))
    lines = [f"Id  Effect  Texts  {'Toward':{width}}  Keywords"]
    lines += [
        f"{one.id:2}  {one.effect.mean:6.3f}  {one.share:5.0%}  {label:{width}}  "
        + " ".join(one.keywords[:_KEYWORDS])
        for one, label in zip(concepts, toward, strict=True)
    ]
    lines.append(f"    {control.mean:6.3f}  for a random direction")
    lines += [f"Weak: {caution}" for caution in cautions]
    # A text's control characters must not steer the terminal.
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)
