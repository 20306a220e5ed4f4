"""The reviews on which both papers' methods are compared."""

from collections.abc import Sequence

from causalconcept.measures.rationales import Rationale, matches
from workflow.data.studies import read_study


def shortest(study: str, count: int) -> list[Rationale]:
    """Of Table 4's reviews. A black box needs more queries for each further word."""
    return sorted(read_study(study), key=lambda one: len(one.text.split()))[:count]


def precisions(
    reviews: Sequence[Rationale], scores: Sequence[Sequence[float]]
) -> dict[str, list[float]]:
    """For each review, so that the report can pair the methods."""
    return {"precisions": matches(reviews, scores)["average_precision"].tolist()}
