"""Finding literal text, putting it in and taking it out."""

import random

import pytest

from causalconcept.text.editing import Phrase, insert, placements_of, remove, substitute
from tests.tiny_models import TEXTS


@pytest.mark.parametrize(
    ("cue", "text", "found"),
    [
        ("he", "The hen, he said. HE did.", ["he", "HE"]),
        ("a.c", "abc a.c", ["a.c"]),
        ("(AP)", "Rome(ap) AP", ["(ap)"]),
        ("[a-z]+", "word [a-z]+", ["[a-z]+"]),
        ("as it happens", "As  it\nhappens, no", ["As  it\nhappens"]),
        ("!", "no!!", ["!", "!"]),
        ("好吃", "菜很好吃啊", ["好吃"]),
        ("caf", "café", []),
        ("cafe", "cafe\u0301", []),
        ("❤", "I ❤\ufe0f it ❤", ["❤\ufe0f", "❤"]),
        ("👍", "👍🏽 👍", ["👍"]),
        ("👩", "👨\u200d👩\u200d👧", []),
        ("he", "he's", ["he"]),
    ],
)
def test_a_phrase_is_literal_text_outside_longer_words(cue, text, found):
    assert [text[start:end] for start, end in Phrase(cue).spans(text)] == found


@pytest.mark.parametrize(
    ("cue", "text", "left"),
    [
        ("(AP)", "(AP) Rome wins", "Rome wins"),
        ("(AP)", "Rome wins (AP)", "Rome wins"),
        ("very", "a very very good one", "a good one"),
        ("!", "Good! Really!", "Good Really"),
        ("/", "and/or", "and or"),
    ],
)
def test_taking_a_cue_out_leaves_the_other_words_apart(cue, text, left):
    assert remove((text,), [Phrase(cue)]) == (left,)


def test_a_swap_keeps_the_capitals():
    swapped = substitute(("He said he is. HE is. The end",), Phrase.to_swap("he"), "she")
    assert substitute(("Tell us of the US",), Phrase.to_swap("US"), "UK") == ("Tell us of the UK",)
    assert swapped == ("She said she is. SHE is. The end",)


@pytest.mark.parametrize(
    ("cue", "owner", "edited"),
    [
        ("[ad]", ("[AD] buy this now",), ("[AD] one two",)),
        ("[ad]", ("buy this now [ad]",), ("one two [ad]",)),
        ("!", ("buy this now!",), ("one two!",)),
        ("not", ("a premise", "not so"), ("one two", "not one two")),
    ],
)
def test_a_cue_is_put_in_as_it_stands_in_its_own_text(cue, owner, edited):
    (placement,) = placements_of(Phrase(cue), [owner])
    assert insert(("one two",) * len(owner), placement) == edited


def test_taking_out_undoes_putting_in():
    chance = random.Random(0)
    for text in TEXTS[:50]:
        cue, words = chance.choice(["zebra", "^", "(a b)"]), chance.choice(TEXTS).split()
        words.insert(chance.randint(0, len(words)), cue)
        (placement,) = placements_of(Phrase(cue), [(" ".join(words),)])
        edited = insert((text,), placement)
        assert cue in edited[0] and remove(edited, [Phrase(cue)]) == (text,)
