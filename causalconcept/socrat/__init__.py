"""SOCRAT (Alvarez-Melis and Jaakkola, 2017): explaining a sequence-to-sequence black box.

The names in `__all__` are the stable interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from causalconcept.socrat.edits import Edits
from causalconcept.socrat.explaining import explain
from causalconcept.socrat.graph import Graph, NoVariationError, estimate_graph
from causalconcept.socrat.perturbations import Spread
from causalconcept.socrat.queries import BlackBoxError
from causalconcept.socrat.result import SequenceExplanation
from causalconcept.socrat.selection import Chunk, Selection, select_chunks

if TYPE_CHECKING:
    from causalconcept.socrat.masked import MaskedWords
    from causalconcept.socrat.vae import SentenceVae

__all__ = [
    "BlackBoxError",
    "Chunk",
    "Edits",
    "Graph",
    "MaskedWords",
    "NoVariationError",
    "Selection",
    "SentenceVae",
    "SequenceExplanation",
    "Spread",
    "estimate_graph",
    "explain",
    "select_chunks",
]
_NEED_TORCH = {"MaskedWords": "masked", "SentenceVae": "vae"}


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
