"""Each concept's keywords in training texts (Table 2), and a few highlighted test texts."""

import numpy as np
from wordcloud import STOPWORDS

from causalconcept.attribution.keywords import traced_keywords
from causalconcept.attribution.tracing import top_activating_rows
from causalconcept.attribution.words import causal_importance
from workflow.classifiers.base import labels_of
from workflow.evaluation.fit import Evaluation, Values

WORDS_KEPT = 30


def keywords_and_examples(
    fit: Evaluation, concepts: int, keyword_texts: int, example_texts: int
) -> Values:
    texts = fit.classifier.inputs(fit.rows("train"))
    rows = top_activating_rows(fit.pruned, fit.train, keyword_texts)
    # Concepts are numbered by chance, so the first ones are a fair sample of them all.
    found = traced_keywords(
        fit.model, fit.pruned, texts, dict(list(rows.items())[:concepts]), STOPWORDS
    )
    return {
        "keywords": {
            concept: {word: round(weight, 3) for word, weight in list(words.items())[:WORDS_KEPT]}
            for concept, words in found.items()
        },
        "examples": _highlight(fit, example_texts),
    }


def _highlight(fit: Evaluation, count: int) -> list[Values]:
    """The classifier's first mistake, as in the paper's Figure 2, then its first right answers."""
    predicted, frame = fit.head.task.predict(fit.test.probabilities).cpu(), fit.rows("test")
    right = (predicted == labels_of(frame)).numpy()
    rows = [*np.flatnonzero(~right)[:1], *np.flatnonzero(right)][:count]
    texts = fit.classifier.inputs(frame.iloc[rows])
    names = [*fit.job.settings["dataset"]["labels"], "Other"]
    examples = []
    for index, row in enumerate(rows):
        found = causal_importance(fit.model, fit.pruned, texts, index)
        examples.append(
            {
                "label": names[frame["label"][row]],
                "prediction": names[predicted[row]],
                "words": found.words,
                "scores": [round(score, 3) for score in found.scores],
            }
        )
    return examples
