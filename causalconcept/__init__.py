"""Concept explanations for neural classifiers.

The stable interface is the names in `__all__`, those of `causalconcept.socrat`, and the contract
for concept methods that docs/python.md lists. All else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from causalconcept.errors import InputError

if TYPE_CHECKING:
    from causalconcept.explain.explainer import Explainer
    from causalconcept.explain.explanations import Explanations
    from causalconcept.results import Concept, Effect, Explanation, Presence

__version__ = "0.1.0"
__all__ = [
    "Concept",
    "Effect",
    "Explainer",
    "Explanation",
    "Explanations",
    "InputError",
    "Presence",
]


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, which `--help` and the report's rules should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'causalconcept' has no attribute '{name}'")
    module = f"explain.{name.lower()}" if name in ("Explainer", "Explanations") else "results"
    return getattr(import_module(f"causalconcept.{module}"), name)
