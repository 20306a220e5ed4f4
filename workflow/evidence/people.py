"""A run's concepts against what people did: the words that they marked, and their edits."""

from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from causalconcept.activations import Activations
from causalconcept.attribution.words import causal_importance
from causalconcept.concepts.contract import all_input_scores
from causalconcept.measures.edits import changed_words, squared_errors
from causalconcept.measures.rationales import Rationale, matches
from causalconcept.models.texts import TokenizedTexts
from causalconcept.progress import progress
from workflow.evidence.examination import Examination, Measures, ratio


def against_marks(exam: Examination, rationales: list[Rationale]) -> Measures:
    frame = pd.DataFrame({"text": [one.text for one in rationales]})
    texts = cast(TokenizedTexts, exam.site.classifier.inputs(frame))
    rows = progress(range(len(rationales)), "word scores")
    scores = [causal_importance(exam.site.model, exam.concepts, texts, row).scores for row in rows]
    return {name: exam.means(values) for name, values in matches(rationales, scores).items()}


def against_edits(exam: Examination, folder: Path, word_texts: int | None) -> Measures:
    """`folder` has the activations of the test rows' edited texts."""
    frame, edited = exam.site.rows("test"), Activations.load(folder).to(exam.site.device)
    moved = all_input_scores(exam.concepts, edited)[:, exam.concepts.explained] - exam.test_scores
    change = (edited.probabilities - exam.test.probabilities)[:, 1].cpu().numpy()
    errors = squared_errors(moved.numpy(), change, frame["text"].to_numpy())
    spread = exam.means(change**2) - exam.means(change) ** 2
    pairs = zip(frame["text"], frame["edited"], strict=True)
    marked = [
        Rationale(text, [words]) for text, new in pairs if (words := changed_words(text, new))
    ]
    measures = {"edit_r2": 1 - ratio(exam.means(errors), spread)}
    if marked := marked[:word_texts]:
        measures["edit_precision"] = against_marks(exam, marked)["average_precision"]
        measures["edit_chance"] = exam.means(np.array([one.marks().mean() for one in marked]))
    return measures
