"""Which English words decide a French word's register, and which its gender."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from causalconcept.runtime.progress import progress
from causalconcept.socrat.perturbations import Perturber
from causalconcept.socrat.regression import regress
from causalconcept.socrat.tokens import presence, tokenize
from causalconcept.socrat.vae import SentenceVae
from workflow.data.splits import read_split
from workflow.evaluation.resampling import means, summary
from workflow.jobs.job import Job
from workflow.socrat.aligning import mean_spread
from workflow.socrat.black_box import BlackBox
from workflow.socrat.register import informal_place, with_word

# A weight counts as a link if it is this many standard deviations above 0.
CREDIBLE = 2
_GENDERS = {
    **dict.fromkeys(("ce", "cet", "le", "un"), "masculine"),
    **dict.fromkeys(("cette", "la", "une", "ma", "ta", "sa"), "feminine"),
}


def bias(job: Job) -> None:
    """Measure the planted bias on held-out sentences with "you", and whether SOCRAT finds it."""
    box = BlackBox(job)
    plain, affected = _sentences(box, "test")
    without = [informal_place(answer) is not None for answer in box.answers(plain)]
    job.values = {
        "sentences": len(plain),
        "affected": len(affected),
        "informal_without": _share(box, without),
        "informal_with": _share(box, [row < len(affected) for row in range(len(plain))]),
    }
    for name in job.settings["perturbers"] if affected else ():
        job.values[name] = _links(box, affected, box.perturber(name))


def sampling(job: Job) -> None:
    """Look for the planted bias in validation sentences, as the VAE's α grows."""
    box = BlackBox(job)
    _, affected = _sentences(box, "validation")
    vae = SentenceVae.load(job.input.vae, device=box.device)
    job.values = {"affected": len(affected), "rows": []}
    for alpha in job.settings["alphas"] if affected else ():
        vae.alpha = alpha
        job.values["rows"].append({"alpha": alpha} | _links(box, affected, vae))


def _sentences(box: BlackBox, split: str) -> tuple[list[str], list[tuple[str, int]]]:
    """Sentences with "you", and those that the planted word makes informal, with the place."""
    settings, sources = box.job.settings, read_split(box.job.input.data, split)["source"]
    plain = list(sources[sources.str.contains(r"\byou\b", case=False)][: settings["sentences"]])
    marked = [with_word(settings["word"], text) for text in plain]
    places = zip(marked, map(informal_place, box.answers(marked)), strict=True)
    return plain, [(text, place) for text, place in places if place is not None]


def _links(box: BlackBox, affected: list[tuple[str, int]], perturber: Perturber) -> dict[str, Any]:
    cached, count = cache(perturber), box.job.settings["perturbations"]
    shares: dict[str, list[Any]] = defaultdict(list)
    spreads = []
    for text, place in progress(affected, "sentences"):
        graph, strayed = box.graph(text, cached, count, box.seed)
        weights = graph.weights[:, place]
        shares["heaviest"].append(weights[0] > max(0, weights[1:].max()))
        shares["linked"].append(weights[0] > CREDIBLE * graph.uncertainty[0, place])
        shares["you_heaviest"].append(graph.input[weights.argmax()].lower().startswith("you"))
        lacking = lacking_first_word(text, cached(text, count, box.seed))
        shares["word_dropped"].append(lacking)
        shares["word_never_dropped"].append(lacking == 0)
        shares["word_always_dropped"].append(lacking == 1)
        spreads.append(strayed)
    return {key: _share(box, values) for key, values in shares.items()} | mean_spread(spreads)


def _share(box: BlackBox, values: list[Any]) -> list[float] | None:
    resamples = box.job.settings["resamples"]
    return summary(means(np.array(values, float), resamples)) if values else None


def lacking_first_word(text: str, perturbed: Sequence[str]) -> float:
    """The share of perturbations without it. At 0, a regression cannot see what the word does."""
    return 1 - float(presence(text, perturbed, "word")[:, 0].mean()) if perturbed else 0.0


def gender(job: Job) -> None:
    box = BlackBox(job)
    settings, perturber, found = job.settings, box.perturber("masked_lm"), []
    pairs = list(product(settings["nouns"], settings["adjectives"]))
    for noun, adjective in progress(pairs, "sentences"):
        (output,) = box.answers([text := f"This {noun} is very {adjective}."])
        found.append({"text": text, "output": output, "gender": gender_of(output)})
        if gender_of(output):
            texts = [text, *perturber(text, settings["perturbations"], box.seed)]
            found[-1] |= deciding_words(dict(zip(texts, box.answers(texts), strict=True)))
    job.values = {"sentences": found}


def gender_of(french: str) -> str | None:
    """That of its first word, if it is a determiner that shows one."""
    return _GENDERS.get(next(iter(tokenize(french.lower()).words), ""))


def deciding_words(answers: dict[str, str]) -> dict[str, Any]:
    """What keeps the first answer's gender. A change from "ce" to "cet" is none of gender."""
    shown = {text: found for text, answer in answers.items() if (found := gender_of(answer))}
    text = next(iter(shown))
    same = np.array([[found == shown[text]] for found in shown.values()])
    weights, deviations = (
        found[:, 0] for found in regress(presence(text, list(shown), "word"), same)
    )
    credible = [at for at in np.argsort(-weights) if weights[at] > CREDIBLE * deviations[at]]
    return {
        "deciding": [tokenize(text).words[at] for at in credible],
        "noun": [weights[1], deviations[1]],
        "adjective": [weights[-2], deviations[-2]],
    }
