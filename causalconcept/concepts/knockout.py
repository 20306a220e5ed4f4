"""Knockout: concepts whose ablation acts like deleting a kind of word, or moving a word."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from causalconcept.activations import Activations
from causalconcept.concepts.context_gates import context_gates
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.concepts.ica_gates import ica_gates
from causalconcept.concepts.sensitivity import with_attributions
from causalconcept.concepts.token_groups import Occurrences, token_groups
from causalconcept.concepts.token_sets import TokenSets
from causalconcept.concepts.word_moves import find_flips
from causalconcept.models.split import DenseHead, Head, SplitModel

_IMAGE_POSITIONS = 20_000


@dataclass(frozen=True)
class Knockout(ConceptMethod):
    """Group the tokens that the model relies on, and find the contexts that change their effect.

    It is not in the paper. On text it ignores the budget. On an image's feature map, whose cells
    superpose several features, it uses `ica_gates` instead.

    Args:
        leaves: The most tokens to cluster.
        relied: A token is clustered if its share of its texts' evidence is at least this multiple
            of an average position's.
        max_positions: The most positions to use.
    """

    concepts_class = TokenSets
    leaves: int = 800
    relied: float = 0.6
    max_positions: int = 200_000

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Concepts:
        if isinstance(head, DenseHead) and train.lengths.min() > 1:
            most = min(self.max_positions, _IMAGE_POSITIONS)
            return ica_gates(train, head, n_concepts, budget, seed, most)
        train = self._attributed(train, head)
        found = Occurrences.read(train, seed)
        # Higher up, attention has copied the class to positions that have hardly any gradient.
        relied = 0 if train.tokens is None else self.relied
        groups = token_groups(found, train, head.task, n_concepts, self.leaves, relied)
        return TokenSets.of(groups, found, train)

    def fit_layers(
        self,
        train: Activations,
        models: Mapping[int | str, SplitModel],
        n_concepts: int,
        budget: Budget,
        seed: int,
    ) -> dict[int | str, Concepts]:
        (layer, model), *above = models.items()
        contexts = {}
        if above and train.tokens is not None and n_concepts > 1:
            train = self._attributed(train, model.head)
            flips = find_flips(Occurrences.read(train, seed), train, model, seed)
            contexts = context_gates(flips, train, dict(above), n_concepts // 2, seed)
        # Above the embeddings a position holds more than its token, and [CLS] may hold everything.
        if isinstance(layer, int) and layer > 0:
            train = replace(self._attributed(train, model.head), tokens=None)
        left = n_concepts - sum(len(own.explained) for own in contexts.values())
        return {layer: self.fit(train, model.head, left, budget, seed), **contexts}

    def _attributed(self, train: Activations, head: Head) -> Activations:
        count = max(2, int((train.lengths.cumsum(0) <= self.max_positions).sum()))
        return with_attributions(train.first(count), head)
