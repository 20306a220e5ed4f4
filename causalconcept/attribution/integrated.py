"""Word attribution for a prediction, by one-step integrated gradients. Not in the paper."""

import math

import torch
from torch import Tensor

from causalconcept.concepts.sensitivity import margins
from causalconcept.models.split import Task
from causalconcept.text.tokens import Encoded

_SMALLEST_PROBABILITY = 1e-6


def attribute_words(by_token: Tensor, output: Tensor, task: Task, text: Encoded) -> Tensor:
    """Attribute a prediction's log-odds, relative to a uniform guess, to the text's words.

    The residual of the one step is distributed by gradient norm, so that the scores add up.

    Args:
        by_token: The text's part of `attribute_tokens`.
        output: Its probabilities, `[classes]`.
        task: The classifier's.
        text: Its tokens and words.
    """
    total = _log_odds_above_chance(output[None], task)[0]
    tokens, words = text.links
    # A token that spans two words counts half in each.
    shared = by_token[tokens] / tokens.bincount()[tokens, None]
    scores, norms = torch.zeros(len(text.words), 2).index_add(0, words, shared).T
    return scores + (total - scores.sum()) * norms / norms.sum().clamp(min=1e-30)


def _log_odds_above_chance(outputs: Tensor, task: Task) -> Tensor:
    predicted = task.predict(outputs)
    if task is Task.MULTI_LABEL:
        return margins(outputs.logit(_SMALLEST_PROBABILITY), predicted, task)
    logits = outputs.clamp(min=_SMALLEST_PROBABILITY).log()
    return margins(logits, predicted, task) + math.log(outputs.shape[1] - 1)
