"""Find each concept's keywords in training texts, and highlight a few test texts."""

from typing import cast

import numpy as np
from wordcloud import STOPWORDS

from causalconcept.attribution.tracing import strongest_rows
from causalconcept.attribution.words import causal_importance, keywords
from causalconcept.concepts.contract import Concepts
from causalconcept.text.tokens import TokenizedTexts
from workflow.classifiers.base import labels_of
from workflow.job import running
from workflow.site import Site, Values, each_run

WORDS_KEPT = 30


def describe(site: Site) -> Values:
    concepts, limits = site.concepts(), job.settings["limits"]
    train = site.activations("train")
    texts = cast(TokenizedTexts, site.classifier.inputs(site.rows("train")))
    rows = strongest_rows(concepts, train, limits["keyword_texts"])
    # Concepts are numbered by chance, so the first ones are a fair sample of them all.
    rows = dict(list(rows.items())[: limits["concepts"]])
    found = keywords(site.model, concepts, texts, rows, STOPWORDS)
    return {
        "keywords": {
            concept: {word: round(weight, 3) for word, weight in list(words.items())[:WORDS_KEPT]}
            for concept, words in found.items()
        },
        "examples": highlight(site, concepts, limits["example_texts"]),
    }


def highlight(site: Site, concepts: Concepts, count: int) -> list[Values]:
    """The classifier's first mistake, as in the paper's Figure 2, then its first right answers."""
    predicted = site.head.task.predict(site.activations("test").probabilities).cpu()
    frame = site.rows("test")
    right = (predicted == labels_of(frame)).numpy()
    rows = [*np.flatnonzero(~right)[:1], *np.flatnonzero(right)][:count]
    texts = cast(TokenizedTexts, site.classifier.inputs(frame.iloc[rows]))
    names = [*job.settings["dataset"]["labels"], "Other"]
    examples = []
    for index, row in enumerate(rows):
        found = causal_importance(site.model, concepts, texts, index)
        examples.append(
            {
                "label": names[frame["label"][row]],
                "prediction": names[predicted[row]],
                "words": found.words,
                "scores": [round(score, 3) for score in found.scores],
            }
        )
    return examples


with running() as job:
    each_run(job, describe)
