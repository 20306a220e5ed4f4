"""A fit's concepts against people's edits of the test texts."""

from pathlib import Path

import numpy as np
import pandas as pd

from causalconcept.activations import Activations
from causalconcept.errors import MethodFailedError
from causalconcept.measures.edits import changed_words, squared_errors
from causalconcept.measures.rationales import Rationale
from workflow.evaluation.fit import Evaluation, Values
from workflow.evaluation.rationales import match_each
from workflow.evaluation.resampling import ratio


def against_edits(fit: Evaluation) -> Values:
    """Return how well the scores' change predicts the output's, and CI on the edited words."""
    frame, edited = fit.rows("test"), Activations.load(Path(fit.job.input.edited)).to(fit.device)
    moved = fit.scores(edited) - fit.test_scores
    if not moved.isfinite().all():
        raise MethodFailedError("it gave NaN")
    change = (edited.probabilities - fit.test.probabilities)[:, 1].cpu().numpy()
    errors = squared_errors(moved.numpy(), change, frame["text"].to_numpy())
    # Edits of one review are alike, so it is reviews that are resampled.
    terms = pd.DataFrame({"count": 1, "error": errors, "change": change, "square": change**2})
    count, error, total, square = fit.means(terms.groupby(frame["text"]).sum().to_numpy().T)
    pairs = frame.drop_duplicates("text")[["text", "edited"]].to_numpy()
    marked = [
        Rationale(text, [words]) for text, new in pairs if (words := changed_words(text, new))
    ]
    values = {"edit_r2": 1 - ratio(error, square - total**2 / count)}
    if marked := marked[: fit.job.settings["word_texts"]]:
        precisions = match_each(fit, fit.concepts, marked)["average_precision"]
        values["edit_precision"] = fit.means(precisions)
        values["edit_chance"] = fit.means(np.array([text.marks().mean() for text in marked]))
    return values
