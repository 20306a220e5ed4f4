"""Time SOCRAT's steps 2 and 3, with the default settings, on T5's translation of 20 words."""

from causalconcept.runtime.hardware import Hardware
from causalconcept.socrat import MaskedWords, estimate_graph, select_chunks
from causalconcept.socrat.text_generator import TextGenerator
from workflow.tools.harness import median_seconds, seconds

MODEL, PREFIX = "google-t5/t5-small", "translate English to French: "
SENTENCE = (
    "After the long winter the farmers of our small village planted wheat and barley in the "
    "fields beside the river."
)


def run() -> None:
    model, texts = TextGenerator(MODEL, 64, None), [SENTENCE, *MaskedWords()(SENTENCE, 100)]
    outputs: dict[str, str] = {}
    prompts, gaps = [PREFIX + text for text in texts], []
    querying = seconds(lambda: outputs.update(zip(texts, model(prompts), strict=True)))
    (steps,) = median_seconds(
        lambda: gaps.append(select_chunks(estimate_graph(SENTENCE, outputs)).gap), rounds=5
    )
    print(
        f"On {Hardware.detect().name}, steps 2 and 3 take {steps:.2f} s, {steps / querying:.2f} "
        f"times as long as querying the model. The gap is {gaps[-1]:.1%}."
    )
