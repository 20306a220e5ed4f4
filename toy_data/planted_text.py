"""Synthetic texts in which topic words cause the label, and companion words only correlate."""

from dataclasses import dataclass

import numpy as np

from causalconcept.errors import InputError

# For each label: its causal topic words, and its spuriously correlated companion words.
THEMES: dict[str, dict[str, tuple[str, str]]] = {
    "reviews": {
        "negative": ("awful boring clumsy dreary tedious weak", "sequel remake studio trailer"),
        "positive": ("superb charming moving witty gripping fine", "festival debut novel stage"),
    },
    "news": {
        "World": ("treaty embassy minister border election summit", "monday rain north morning"),
        "Sports": ("coach league striker playoff referee medal", "tuesday sun south noon"),
        "Business": ("profit shares merger bank retail earnings", "thursday fog east evening"),
        "Science": ("software telescope genome robot laser chip", "friday snow west night"),
    },
    # For the leaderboard's development tasks.
    "hobbies": {
        "music": ("violin chorus melody drummer piano opera", "red january river table"),
        "food": ("bread cheese soup noodle butter salad", "blue april hill window"),
        "animals": ("tiger rabbit whale horse sparrow lizard", "green july valley carpet"),
        "medicine": ("vaccine surgeon fever clinic tablet nurse", "yellow october coast ladder"),
    },
}
FILLER = (
    "the a of and to in with for about after from people group place time year part thing way "
    "house number point name line end side case week story note list view word change"
)
TOPIC_WORDS, COMPANION_WORDS, FILLER_WORDS = 3, 2, (6, 14)


@dataclass(frozen=True)
class PlantedText:
    """One generated text, with its ground truth."""

    text: str
    label: int
    companion: int  # the label whose companion words the text has
    topic_positions: list[int]  # indices into `text.split()`
    companion_positions: list[int]


def sample_texts(count: int, theme: str, p_cor: float, seed: int) -> list[PlantedText]:
    """Generate texts of topic, companion and filler words in random order.

    Args:
        count: The number of texts.
        theme: A key of `THEMES`.
        p_cor: The probability that a text has its own label's companion words, and not another's.
        seed: Seeds the generator.
    """
    if not 0 <= p_cor <= 1:
        raise InputError(f"p_cor is a probability, so {p_cor} must be from 0 to 1.")
    rng = np.random.default_rng(seed)
    groups = [(topic.split(), other.split()) for topic, other in THEMES[theme].values()]
    texts = []
    for _ in range(count):
        label = companion = int(rng.integers(len(groups)))
        if rng.random() >= p_cor:
            companion = (label + int(rng.integers(1, len(groups)))) % len(groups)
        words = [
            *rng.choice(groups[label][0], TOPIC_WORDS, replace=False),
            *rng.choice(groups[companion][1], COMPANION_WORDS, replace=False),
            *rng.choice(FILLER.split(), rng.integers(*FILLER_WORDS)),
        ]
        order = rng.permutation(len(words))
        positions = order.argsort().tolist()
        texts.append(
            PlantedText(
                " ".join(words[index] for index in order),
                label,
                companion,
                sorted(positions[:TOPIC_WORDS]),
                sorted(positions[TOPIC_WORDS : TOPIC_WORDS + COMPANION_WORDS]),
            )
        )
    return texts
