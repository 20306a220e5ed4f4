"""How far deleting a text's top word lowers the log-odds of its prediction, by each way to choose.

python -m workflow.checks.word_scores MODEL DATA [ROWS]

Leave-one-out chooses by this very measure, so it is the ceiling.
"""

import argparse
import random
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from causalconcept import Explainer
from causalconcept.cli.preparing import quieten_libraries
from causalconcept.reading.sources import Choice, read_dataset
from workflow.flaws.rivals import gradient_norms, leave_one_out


def main() -> None:
    parser = argparse.ArgumentParser(description="Score explain's word scores by deletion.")
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("rows", nargs="?", type=int, default=200)
    given = parser.parse_args()
    quieten_libraries()
    every: list[Any] = read_dataset(given.data, Choice()).texts
    usable = sorted({" ".join(text.split()) for text in every if len(text.split()) > 1})
    texts = random.Random(0).sample(usable, given.rows)
    network = AutoModelForSequenceClassification.from_pretrained(given.model)
    tokenizer = AutoTokenizer.from_pretrained(given.model)
    drops = leave_one_out(network, tokenizer, texts)
    explainer = Explainer.fit(given.model, texts, method="reliance")
    choosers = {
        "explain": [found.scores for found in explainer.explanations],
        "gradient norm": gradient_norms(network, tokenizer, texts),
        "leave-one-out": drops,
    }
    found = {
        name: [own[scores.index(max(scores))] for own, scores in zip(drops, chosen, strict=True)]
        for name, chosen in choosers.items()
    }
    for name, values in (found | {"a random word": [sum(own) / len(own) for own in drops]}).items():
        deviation, mean = torch.std_mean(torch.tensor(values))
        print(f"{name}: {mean:.2f} ± {1.96 * deviation / len(values) ** 0.5:.2f}")


if __name__ == "__main__":
    main()
