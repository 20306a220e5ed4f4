"""How long SOCRAT's steps 2 and 3 take for a 20-word sentence, with the default settings.

python -m workflow.speed.socrat [MODEL PREFIX]
"""

import statistics
import sys
import time

from causalconcept.runtime.hardware import Hardware
from causalconcept.socrat import MaskedWords, estimate_graph, select_chunks
from causalconcept.socrat.generating import Generator

SENTENCE = (
    "After the long winter the farmers of our small village planted wheat and barley in the "
    "fields beside the river."
)
REPEATS = 5


def measure(
    name: str = "google-t5/t5-small", prefix: str = "translate English to French: "
) -> None:
    model, texts = Generator(name, 64, None), [SENTENCE, *MaskedWords()(SENTENCE, 100)]
    started = time.perf_counter()
    answers = dict(zip(texts, model([prefix + text for text in texts]), strict=True))
    asking, seconds = time.perf_counter() - started, []
    for _ in range(REPEATS):
        started = time.perf_counter()
        graph = estimate_graph(SENTENCE, answers)
        selection = select_chunks(graph)
        seconds.append(time.perf_counter() - started)
    middle = statistics.median(seconds)
    print(
        f"{len(graph.input)} by {len(graph.output)} tokens on {Hardware.detect().name}: steps 2 "
        f"and 3 take {middle:.2f} s (at most {max(seconds):.2f} in {REPEATS} runs), "
        f"{middle / asking:.2f} times as long as the model's answers. The gap is "
        f"{selection.gap:.1%}."
    )


if __name__ == "__main__":
    measure(*sys.argv[1:])
