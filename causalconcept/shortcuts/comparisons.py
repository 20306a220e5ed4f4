"""Choosing the texts that an edit is tried on, from each predicted class."""

import random
from collections.abc import Callable

from causalconcept.reading.rows import is_empty
from causalconcept.shortcuts.corpus import Corpus, places_where
from causalconcept.shortcuts.edits import Controls, Suspect, put_in
from causalconcept.shortcuts.flips import Comparison, run_trials
from causalconcept.text.casing import Casing
from causalconcept.text.editing import substitute
from causalconcept.text.matching import Parts, Phrase

# It gives a text's edit, and its control edit.
Edit = Callable[[Parts], tuple[Parts, Parts]]


def insertions(suspect: Suspect, controls: Controls, rng: random.Random) -> Edit:
    def edit(parts: Parts) -> tuple[Parts, Parts]:
        placements = suspect.draw(rng)
        neutral = controls.in_place_of(placements, suspect.phrases, rng)
        return put_in(parts, placements), put_in(parts, neutral)

    return edit


def deletions(suspect: Suspect, controls: Controls, rng: random.Random) -> Edit:
    return lambda parts: (
        suspect.remove(parts),
        controls.edit_elsewhere(parts, suspect.phrases, rng),
    )


def swaps(old: Phrase, casing: Casing, controls: Controls, rng: random.Random) -> Edit:
    return lambda parts: (
        substitute(parts, old, casing.spell),
        controls.edit_elsewhere(parts, [old], rng, swap=True),
    )


def is_read(corpus: Corpus, edited: list[Parts]) -> list[bool]:
    """False for an edit that changes nothing, leaves nothing, or lies past the length limit."""
    texts = [row.parts for row in corpus.rows]
    unread = corpus.predictor.edit_is_truncated(texts, edited) if texts else []
    return [
        not (hidden or new == old or is_empty(new))
        for old, new, hidden in zip(texts, edited, unread, strict=True)
    ]


def compare(corpus: Corpus, edit: Edit, most: int) -> Comparison:
    """Run an edit and its control on the first `most` texts of each class where it is read."""
    edits: dict[int, tuple[Parts, Parts]] = {}
    read: dict[int, bool] = {}
    for mask in corpus.classes.values():
        waiting, missing = places_where(mask), most
        while waiting and missing:
            places, waiting = waiting[:missing], waiting[missing:]
            # With several labels, a text belongs to several classes.
            new = [place for place in places if place not in edits]
            edits |= {place: edit(corpus.rows[place].parts) for place in new}
            edited = [edits[place][0] for place in new]
            read |= zip(new, is_read(corpus.select(new), edited), strict=True)
            missing -= sum(read[place] for place in places)
    chosen = sorted(place for place in read if read[place])
    plans = [(corpus.select(chosen), [edits[place][side] for place in chosen]) for side in (0, 1)]
    return Comparison(*run_trials(plans, "trying edits"))
