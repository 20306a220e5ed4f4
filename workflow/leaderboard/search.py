"""The search that every method gets: its trials, and the choice among them."""

from collections.abc import Sequence
from statistics import mean

from workflow.config.fields import Json
from workflow.leaderboard.config import ALTERNATIVES

# What a method with too few settings of its own tries instead: these shares of the concepts.
_FEWER = (0.7, 0.5)


def default_trial(method: Json, protocol: Json) -> Json:
    own = method["layer"] is not None and protocol["modality"] == "text"
    layer = method["layer"] if own else protocol["usual_layer"]
    return {"layer": layer, "options": {}, "n_concepts": protocol["n_concepts"]}


def trials(method: Json, alternatives: Sequence[Json], protocol: Json) -> list[Json]:
    """Three settings at each layer, with the method's default first."""
    first = default_trial(method, protocol)
    changes = [{"options": dict(options)} for options in alternatives]
    fewer = [{"n_concepts": max(2, round(share * first["n_concepts"]))} for share in _FEWER]
    settings: list[Json] = [{}, *(changes + fewer)[:ALTERNATIVES]]
    layers = dict.fromkeys([first["layer"], *protocol["layers"]])
    return [first | {"layer": layer} | setting for layer in layers for setting in settings]


def choose(searches: Sequence[Json]) -> Json | None:
    """Return the trial with the best mean over the development tasks; of equals, the first.

    It is None if no development task could be built.
    """
    tried = [search["trials"] for search in searches if "trials" in search]
    if not tried:
        return None
    best = max(zip(*tried, strict=True), key=lambda same: mean(fit["score"] for fit in same))
    return best[0]["trial"]
