"""The causal importance (CI) of words against the words that people marked (Table 4)."""

from collections.abc import Sequence

import pandas as pd

from causalconcept.attribution.words import causal_importance
from causalconcept.concepts.contract import Concepts
from causalconcept.measures.rationales import Rationale, matches
from causalconcept.runtime.progress import progress
from workflow.data.rationales import read_rationales
from workflow.evaluation.fit import Evaluation, Values


def against_rationales(fit: Evaluation) -> Values:
    rationales = read_rationales(fit.job.input.rationales)[: fit.job.settings["word_texts"]]
    by_text = match_each(fit, fit.pruned, rationales)
    return {name: fit.means(values) for name, values in by_text.items()}


def match_each(fit: Evaluation, concepts: Concepts, rationales: Sequence[Rationale]) -> Values:
    frame = pd.DataFrame({"text": [rationale.text for rationale in rationales]})
    texts = fit.classifier.inputs(frame)
    rows = progress(range(len(rationales)), "word scores")
    scores = [causal_importance(fit.model, concepts, texts, row).scores for row in rows]
    return matches(rationales, scores)
