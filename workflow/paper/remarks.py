"""Footnotes for a claim whose figure depends on how it was measured. They change no verdict."""

from collections.abc import Iterator
from typing import Any

from workflow.paper.findings import Finding


def remarks(found: Finding) -> Iterator[str]:
    if not found.ours or found.claim.kind not in (
        "best_ace",
        "best_delta_acc",
        "pretrained_gain_most",
    ):
        return
    if any(measure.endswith("_resampled") for measure in found.measures):
        yield (
            "The paper's figure is from setting scores to 0, which is out of distribution for T5. "
            f"Measured that way, ours is {_again(found, zeroed=True):+z.3f}."
        )
    if found.ours[1] > 0 and (summed := _again(found, summed=True)) < 0:
        left = found.rows.where(method="causalconcept").mean("concepts_left")
        yield (
            f"The lead is in a mean over the concepts left, of which CausalConcept has {left:.1f}. "
            f"In their sum it trails, by {-summed:.3f}."
        )


def _again(found: Finding, zeroed: bool = False, summed: bool = False) -> float:
    """Compute the claim's figure from the means over seeds, with another measure."""

    def get(_: str, measure: str, **wanted: Any) -> float:
        runs = found.rows.where(**wanted)
        name = measure.removesuffix("_resampled") if zeroed else measure
        values = runs.where(measure=name).by("seed")
        if summed:
            values = values * runs.where(measure="concepts_left").by("seed")
        return values.mean()

    assert found.claim.compute
    return float(found.claim.compute(get))
