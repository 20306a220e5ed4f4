"""A `Predictor` that remembers its outputs, so that no text is run twice."""

from collections.abc import Sequence

import torch

from causalconcept.models.predictor import Predictions, Predictor
from causalconcept.text.matching import Parts


class CachedPredictor(Predictor):
    """Passes only new texts on to `predictor`."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.display_name, self.labels = predictor.display_name, predictor.labels
        self.task = predictor.task
        self._known: dict[Parts, tuple[Predictions, int]] = {}

    @property
    def queries(self) -> int:
        """How many texts have been run."""
        return len(self._known)

    def remember(self, texts: Sequence[Parts], outputs: Predictions) -> None:
        self._known |= {text: (outputs, row) for row, text in enumerate(texts)}

    def _predict(self, texts: Sequence[Parts], description: str) -> Predictions:
        if new := [text for text in texts if text not in self._known]:
            self.remember(new, self._predictor(new, description))
        found = [self._known[text] for text in texts]
        return Predictions(
            torch.stack([outputs.probabilities[row] for outputs, row in found]),
            torch.stack([outputs.decisions[row] for outputs, row in found]),
        )

    def edit_is_truncated(self, texts: Sequence[Parts], edited: Sequence[Parts]) -> list[bool]:
        return self._predictor.edit_is_truncated(texts, edited)
