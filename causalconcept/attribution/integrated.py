"""Word attribution for a prediction, by one-step integrated gradients. Not in the paper."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from causalconcept.concepts.sensitivity import margins
from causalconcept.models.hooked import HookedModel
from causalconcept.models.split import Hidden, Task
from causalconcept.text.tokens import Encoded, batch_of

_SMALLEST_PROBABILITY = 1e-6


def attribute_words(
    model: HookedModel, hidden: Hidden, outputs: Tensor, mean: Tensor, texts: Sequence[Encoded]
) -> list[Tensor]:
    """Attribute each prediction's log-odds, relative to a uniform guess, to the text's words.

    The gradient is taken at the midpoint between the baseline and the activation, as a confident
    model saturates at the activation itself. The residual of that one step is distributed by
    gradient norm, so that the scores add up to the log-odds.

    Args:
        model: The split classifier.
        hidden: The batch's activations.
        outputs: Its probabilities, `[texts, classes]`.
        mean: The baseline: the mean activation.
        texts: The batch's tokenized texts.
    """
    task, predicted = model.task, model.task.predict(outputs)
    ignored = model.ignored.in_batch(hidden, batch_of(texts))
    offsets = (hidden.values - mean) * (hidden.mask & ~ignored)[..., None]
    with torch.enable_grad():
        halfway = (hidden.values - offsets / 2).requires_grad_()
        total = margins(model.head.logits(hidden.with_values(halfway)), predicted, task).sum()
        (gradient,) = torch.autograd.grad(total, halfway)
    norms = gradient.norm(dim=-1) * ~ignored
    by_token = torch.stack([(gradient * offsets).sum(-1), norms], -1).nan_to_num(0, 0, 0).cpu()
    totals = _log_odds_above_chance(outputs, predicted, task).tolist()
    return [_by_word(*parts) for parts in zip(by_token, texts, totals, strict=True)]


def _log_odds_above_chance(outputs: Tensor, predicted: Tensor, task: Task) -> Tensor:
    if task is Task.MULTI_LABEL:
        return margins(outputs.logit(_SMALLEST_PROBABILITY), predicted, task)
    logits = outputs.clamp(min=_SMALLEST_PROBABILITY).log()
    return margins(logits, predicted, task) + math.log(outputs.shape[1] - 1)


def _by_word(by_token: Tensor, text: Encoded, total: float) -> Tensor:
    tokens, words = text.links
    # A token that spans two words counts half in each.
    shared = by_token[tokens] / tokens.bincount()[tokens, None]
    scores, norms = torch.zeros(len(text.words), 2).index_add(0, words, shared).T
    return scores + (total - scores.sum()) * norms / norms.sum().clamp(min=1e-30)
