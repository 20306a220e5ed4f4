"""The config of the stage `budgets`. docs/benchmark.md describes its keys."""

from workflow.config.fields import Count, Name, Positive, Section, Some, Sweep, TwoOrMore, Weight
from workflow.config.methods import Engine


class Effort(Section):
    steps: Count
    learning_rate: Positive
    seeds: Count


class Steps(Effort):
    without: tuple[Name, ...] = ()  # methods that are left out at this budget


class CausalWeight(Effort):
    weights: Sweep[Weight]


class Budgets(Section):
    methods: Sweep[Name]
    hidden_units: Count
    batch_size: TwoOrMore
    engine: Engine
    steps: Some[Steps]
    causal_weight: CausalWeight
