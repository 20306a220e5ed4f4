"""A run's concepts against what people did: the words that they marked, and their edits."""

from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from causalconcept.activations import Activations
from causalconcept.attribution.words import causal_importance
from causalconcept.concepts.contract import Concepts, all_input_scores
from causalconcept.errors import MethodFailedError
from causalconcept.measures.edits import changed_words, squared_errors
from causalconcept.measures.rationales import Rationale, matches
from causalconcept.runtime.progress import progress
from causalconcept.text.tokens import TokenizedTexts
from workflow.evidence.examination import Examination, Measures, ratio


def against_marks(exam: Examination, concepts: Concepts, rationales: list[Rationale]) -> Measures:
    frame = pd.DataFrame({"text": [one.text for one in rationales]})
    texts = cast(TokenizedTexts, exam.site.classifier.inputs(frame))
    rows = progress(range(len(rationales)), "word scores")
    scores = [causal_importance(exam.site.model, concepts, texts, row).scores for row in rows]
    return {name: exam.means(values) for name, values in matches(rationales, scores).items()}


def against_edits(exam: Examination, folder: Path, word_texts: int | None) -> Measures:
    """`folder` has the activations of the test rows' edited texts."""
    frame, edited = exam.site.rows("test"), Activations.load(folder).to(exam.site.device)
    moved = all_input_scores(exam.concepts, edited)[:, exam.concepts.explained] - exam.test_scores
    if not moved.isfinite().all():
        raise MethodFailedError("it gave NaN")
    change = (edited.probabilities - exam.test.probabilities)[:, 1].cpu().numpy()
    errors = squared_errors(moved.numpy(), change, frame["text"].to_numpy())
    # Edits of one review are alike, so it is reviews that are resampled.
    terms = pd.DataFrame({"count": 1, "error": errors, "change": change, "square": change**2})
    count, error, total, square = exam.means(terms.groupby(frame["text"]).sum().to_numpy().T)
    pairs = frame.drop_duplicates("text")[["text", "edited"]].to_numpy()
    marked = [
        Rationale(text, [words]) for text, new in pairs if (words := changed_words(text, new))
    ]
    measures = {"edit_r2": 1 - ratio(error, square - total**2 / count)}
    if marked := marked[:word_texts]:
        measures["edit_precision"] = against_marks(exam, exam.concepts, marked)["average_precision"]
        measures["edit_chance"] = exam.means(np.array([one.marks().mean() for one in marked]))
    return measures
