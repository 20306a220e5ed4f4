"""The checks and the cue search that `explain` runs on its texts."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalconcept.cue_results import Check, Cue
from causalconcept.errors import InputError
from causalconcept.models.precision import full_precision
from causalconcept.models.predictor import Predictor
from causalconcept.reading.limits import MIN_TEXTS
from causalconcept.results import Explanation
from causalconcept.shortcuts import check_search, search
from causalconcept.shortcuts.check_edits import CheckEdits

_TOO_FEW = f"Cues and checks need at least {MIN_TEXTS} different texts, and better some hundreds."


@dataclass(frozen=True)
class Audit:
    """Each method returns its results, and a note that says why if there are none.

    Attributes:
        edits: The checks to run.
        seed: For the samples and the edits.
        effort: Scales the number of edited texts.
    """

    edits: Sequence[CheckEdits]
    seed: int
    effort: float = 1

    def cues(self, model: Predictor, texts: Sequence[Explanation]) -> tuple[list[Cue], str | None]:
        if _are_few(texts):
            return [], _TOO_FEW
        try:
            cues = search.find_cues(model, texts, self.seed, self.effort)
        except InputError as error:
            return [], f"No cues were looked for, as an edited text was refused: {error}"
        return cues, None if cues else "No word, phrase or mark moves the model on its own."

    @full_precision()
    def checks(
        self, model: Predictor, texts: Sequence[Explanation]
    ) -> tuple[list[Check], str | None]:
        if _are_few(texts):
            return [], _TOO_FEW
        corpus = search.corpus_of(model, search.sampled(texts, self.seed))
        try:
            return check_search.run_checks(corpus, self.edits, self.seed, self.effort), None
        except InputError as error:
            return [], f"No checks were run, as an edited text was refused: {error}"

    def most_queries(self, model: Predictor) -> int:
        """An upper bound on the edited texts that both methods send to a black box."""
        checks = check_search.most_queries(self.edits, model.n_decisions, self.effort)
        return checks + search.most_queries(self.effort)


def _are_few(texts: Sequence[Explanation]) -> bool:
    return len({(text.text, text.text_pair) for text in texts}) < MIN_TEXTS
