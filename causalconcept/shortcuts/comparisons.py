"""Running an edit and its control edit on a sample of texts from each predicted class."""

import random
from collections.abc import Callable, Mapping

from causalconcept.reading.rows import is_empty
from causalconcept.shortcuts.corpus import Corpus, indices_where
from causalconcept.shortcuts.edits import Candidate, Controls, insert_all
from causalconcept.shortcuts.flips import ControlledTrial, run_trials
from causalconcept.text.casing import Casing
from causalconcept.text.editing import substitute
from causalconcept.text.matching import Parts, Phrase

# Maps a text to its edited version and its control edit.
Edit = Callable[[Parts], tuple[Parts, Parts]]


def insertions(candidate: Candidate, controls: Controls, rng: random.Random) -> Edit:
    def edit(parts: Parts) -> tuple[Parts, Parts]:
        placements = candidate.draw(rng)
        control = controls.control_placements(placements, candidate.phrases, rng)
        return insert_all(parts, placements), insert_all(parts, control)

    return edit


def deletions(candidate: Candidate, controls: Controls, rng: random.Random) -> Edit:
    return lambda parts: (
        candidate.remove(parts),
        controls.edit_elsewhere(parts, candidate.phrases, rng),
    )


def swaps(old: Phrase, casing: Casing, controls: Controls, rng: random.Random) -> Edit:
    return lambda parts: (
        substitute(parts, old, casing.spell),
        controls.edit_elsewhere(parts, [old], rng, swap=True),
    )


def is_read(corpus: Corpus, edited: list[Parts]) -> list[bool]:
    """Whether each edit counts: it changes the text, leaves some of it, and is not truncated."""
    texts = corpus.texts
    read = [not (new == old or is_empty(new)) for old, new in zip(texts, edited, strict=True)]
    if changed := [index for index, counts in enumerate(read) if counts]:
        sides = ([side[index] for index in changed] for side in (texts, edited))
        for index, cut in zip(changed, corpus.predictor.edit_is_truncated(*sides), strict=True):
            read[index] = not cut
    return read


def compare(corpus: Corpus, edit: Edit, max_texts: int | Mapping[str, int]) -> ControlledTrial:
    """Run an edit and its control on the first `max_texts` of each class where the edit counts."""
    edits: dict[int, tuple[Parts, Parts]] = {}
    read: dict[int, bool] = {}
    for name, mask in corpus.classes.items():
        waiting = indices_where(mask)
        missing = max_texts if isinstance(max_texts, int) else max_texts[name]
        while waiting and missing:
            indices, waiting = waiting[:missing], waiting[missing:]
            # With several labels, a text belongs to several classes.
            new = [index for index in indices if index not in edits]
            edits |= {index: edit(corpus.rows[index].parts) for index in new}
            edited = [edits[index][0] for index in new]
            read |= zip(new, is_read(corpus.select(new), edited), strict=True)
            missing -= sum(read[index] for index in indices)
    chosen = sorted(index for index in read if read[index])
    plans = [(corpus.select(chosen), [edits[index][side] for index in chosen]) for side in (0, 1)]
    return ControlledTrial(*run_trials(plans, "trying edits"))
