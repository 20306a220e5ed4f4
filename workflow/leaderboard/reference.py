"""Methods that are told more than activations, to show what a score means."""

from dataclasses import dataclass

from causalconcept.concepts.contract import ConceptMethod
from workflow.tasks.stored import StoredTask


@dataclass(frozen=True)
class Reference(ConceptMethod):
    """It may read the task, but not its test truth, and chooses its own number of concepts."""

    task: StoredTask
