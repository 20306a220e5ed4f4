"""A run is one concept method, fitted with one seed at one layer of one classifier."""

from typing import Literal

from pydantic import Field

from workflow.config.fields import Json, Section
from workflow.config.methods import FitBudget


class Run(Section):
    name: str
    dataset: str
    model: str
    layer: int | Literal["last"]
    method: str
    n_concepts: int
    seed: int
    class_path: str = Field(alias="class")
    options: Json
    budget: FitBudget
    base_method: str | None = None  # the method in the config, where `method` is a variant of it

    @property
    def classifier_name(self) -> str:
        return f"{self.dataset}-{self.model}"

    @property
    def layer_name(self) -> str:
        return f"{self.classifier_name}-{self.layer}"

    @property
    def seeds_name(self) -> str:
        """The name that it shares with its other seeds."""
        return self.name.replace(f"-seed{self.seed}", "")

    def row_limit(self, split: str) -> int | None:
        return self.budget.fit_rows if split == "train" else self.budget.test_rows
