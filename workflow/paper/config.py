"""The config of the stages `evidence` and `budgets`. docs/benchmark.md describes its keys."""

from pydantic import ConfigDict

from causalconcept.errors import InputError
from workflow.config.fields import Count, Name, Positive, Section, Some, Sweep, TwoOrMore, Weight
from workflow.config.messages import unknown
from workflow.config.methods import Engine
from workflow.config.schema import Config, SharedEvidence


class Thresholds(Section):
    best_ace: float
    best_delta_acc: float
    pretrained_gain_most: float
    dropping_never_hurts: float
    lead_grows_with_p_cor: float
    loss_is_needed: float
    random_masking_is_best: float
    middle_layers_have_more_effect: float
    later_layers_are_more_coherent: float
    best_count_is_near_the_classes: float
    many_concepts_collapse: float
    twice_the_ci: float
    causal_from_correlated: float
    ace_beats_random: float


class Evidence(SharedEvidence):
    model_config = ConfigDict(extra="forbid")

    seeds: TwoOrMore
    other_seeds: TwoOrMore
    thresholds: Thresholds
    # Records up to release a56d187 lack these two.
    resampled_models: tuple[Name, ...] = ()
    longer_layer_fits: TwoOrMore = 2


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


class PaperConfig(Config):
    evidence: Evidence
    budgets: Budgets

    def check(self) -> None:
        super().check()
        for name in set(self.evidence.resampled_models) - self.models.keys():
            raise InputError(unknown("model", name, self.models))
        efforts = self.budgets.steps
        left_out = (name for effort in efforts for name in effort.without)
        for name in {*self.budgets.methods, *left_out} - self.all_methods.keys():
            raise InputError(unknown("method for budgets called", name, self.all_methods))
        if len({effort.steps for effort in efforts}) < len(efforts):
            raise InputError("Two entries of budgets.steps have the same steps; remove one.")
