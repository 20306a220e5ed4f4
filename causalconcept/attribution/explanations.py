"""Building an `Explanation` from a prediction and its word scores."""

from collections.abc import Sequence

from torch import Tensor

from causalconcept.attribution.integrated import attribute_words
from causalconcept.attribution.sample import draw_sample
from causalconcept.models.predictor import Predictions
from causalconcept.models.wrapped import WrappedModel
from causalconcept.reading.rows import Row
from causalconcept.results import Explanation, Presence
from causalconcept.text.tokens import Encoded


def explain_words_only(wrapped: WrappedModel, rows: Sequence[Row]) -> list[Explanation]:
    """Return the predictions and word scores of a sample of texts, without fitting concepts.

    Args:
        wrapped: The split model.
        rows: The texts to sample from.
    """
    sample = draw_sample(wrapped, rows, seed=0)
    found = zip(sample.rows, sample.encoded, sample.activations.probabilities.cpu(), strict=True)
    return [
        make_explanation(
            wrapped,
            row,
            text,
            output,
            attribute_words(sample.attributions(index), output, wrapped.task, text),
            [],
        )
        for index, (row, text, output) in enumerate(found)
    ]


def make_explanation(
    wrapped: WrappedModel,
    row: Row,
    text: Encoded,
    output: Tensor,
    support: Tensor,
    concepts: list[Presence],
) -> Explanation:
    """Assemble one text's `Explanation`, with its numbers rounded to six decimals.

    Args:
        wrapped: The model.
        row: The text and its label.
        text: Its tokens and words.
        output: Its probabilities, `[classes]`.
        support: A score for each word.
        concepts: The concepts that are present in it.
    """
    return Explanation(
        row=row.number,
        text=row.parts[0],
        text_pair=row.parts[1] if len(row.parts) > 1 else None,
        prediction=wrapped.class_names(Predictions.of(output[None], wrapped.task).decisions[0]),
        probabilities=dict(zip(wrapped.labels, _rounded(output), strict=True)),
        label=row.label,
        words=text.words,
        scores=_rounded(support),
        concepts=concepts,
        cut=text.cut,
    )


def _rounded(values: Tensor) -> list[float]:
    return [round(value, 6) for value in values.tolist()]
