"""Matching, inserting, deleting and replacing phrases."""

from unicodedata import normalize

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from causalconcept.text.casing import Casing
from causalconcept.text.editing import Placement, insert, placements_of, remove, substitute
from causalconcept.text.matching import Phrase, fold

SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)
PIECES = [
    *("good", "Straße", "cafe\u0301", "don’t", "3.5", "e-mail", "菜很好吃", "ร้านนี้", "नहीं", "👍🏽"),
    *(" ", " ", " ", "  ", "\n", "\r\n", "\t", "\xa0", ".", ",", "(", ")", '"', "，", "\u200e"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
CUES = st.sampled_from(["zebra", "Zoë", "7", "^", "!!", "/", "[ad]", "as it is", "难", "❤\ufe0f"])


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
        ("he", "he's he’d", ["he", "he"]),
        ("can", "can't can’t CAN'T can", ["can"]),
        ("t", "don't", []),
        ("amore", "dell'amore", ["amore"]),
        ("'", "it’s", ["’"]),
        (".com", "x.com x.company", [".com"]),
        ("hôtel", "l’hôtel", ["hôtel"]),
        ("café", "CAFE\u0301 cafe", ["CAFE\u0301"]),
        ("cafe\u0301", "café", ["café"]),
        ("한국", normalize("NFD", "한국 한국어"), [normalize("NFD", "한국")]),
        ("STRASSE", "Maße: Straße, STRAẞE", ["Straße", "STRAẞE"]),
        ("mas", "Maß", []),
        ("οδός", "ΟΔΌΣ", ["ΟΔΌΣ"]),
        (
            "istanbul",
            "İSTANBUL İstanbul'da I\u0307stanbul",
            ["İSTANBUL", "İstanbul", "I\u0307stanbul"],
        ),
        ("İzmir".lower(), "izmir İzmir", ["izmir", "İzmir"]),
        ("sık", "SIK sik sık", ["SIK", "sık"]),
        ("won’t", "won't", ["won't"]),
        ('"so"', "“so”", ["“so”"]),
        ("fine", "ﬁne ｆｉｎｅ fi\xadne fine\u200e", ["ﬁne", "ｆｉｎｅ", "fi\xadne", "fine\u200e"]),
        ("...", "well…", ["…"]),
        ("e-mail", "e\u2011mail", ["e\u2011mail"]),
        ("5", "3.5 5.5 5,000 1,5 15 5th (5). 5", ["5", "5"]),
        (".", "3.5", []),
        ("would", "the best.would go", ["would"]),
        ("best", "the best.would go", ["best"]),
        ("amazon", "amazon.com", []),
        ("u", "the U.S. team", []),
        ("カナ", "カタカナです", ["カナ"]),
        ("ร", "ร้าน", []),
        ("🇪🇫", "🇩🇪🇫🇷", []),
        ("\xad", "fi\xadne", ["\xad"]),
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
        ("today", "Open today\nClosed", "Open\nClosed"),
        ("today", "Open today\r\n\r\ntoday only\n", "Open\r\n\r\nonly\n"),
        ("today", "a\ttoday\tb", "a\t\tb"),
        ("today", "Open today. Shut today, too", "Open. Shut, too"),
        ("very", 'a (very good) "very bad" one', 'a (good) "bad" one'),
        ("very", "good very very.", "good."),
        ("new york", "in New\nYork now", "in \n now"),
    ],
)
def test_deleting_a_cue_keeps_the_other_words_apart(cue, text, left):
    assert remove((text,), [Phrase(cue)]) == (left,)


def swap(old, new, text):
    phrase = Phrase.to_swap(old)
    return substitute((text,), phrase, Casing.of(phrase, new, [text]).spell)[0]


def test_a_swap_keeps_the_capitals():
    assert swap("he", "she", "He said he is. HE is. The end") == "She said she is. SHE is. The end"
    assert swap("US", "UK", "Tell us of the US") == "Tell us of the UK"


@pytest.mark.parametrize(
    ("cue", "source", "edited"),
    [
        ("[ad]", ("[AD] buy this now",), ("[AD] one two",)),
        ("[ad]", ("buy this now [ad]",), ("one two [ad]",)),
        ("!", ("buy this now!",), ("one two!",)),
        ("not", ("a premise", "not so"), ("one two", "not one two")),
    ],
)
def test_a_cue_is_inserted_with_its_observed_placement(cue, source, edited):
    (placement,) = placements_of(Phrase(cue), [source])
    assert insert(("one two",) * len(source), placement) == edited


@pytest.mark.parametrize(
    ("pair", "text", "swapped"),
    [
        ("new york=san diego", "New York, NEW YORK, new york", "San Diego, SAN DIEGO, san diego"),
        ("new york=san diego", "to New\nYork", "to San\nDiego"),
        (
            "boston=san diego",
            "Boston is far. We left Boston.",
            "San Diego is far. We left San Diego.",
        ),
        ("boston=isle of man", "to Boston", "to Isle of Man"),
        ("irish=african-american", "an Irish poet", "an African-American poet"),
        ("smith=McDonald", "by Smith, by smith", "by McDonald, by McDonald"),
        (
            "nurse=police officer",
            "Nurse wanted: a nurse",
            "Police officer wanted: a police officer",
        ),
        ("he=the man", "He left.", "The man left."),
        ("very good=not bad", "Very good soup", "Not bad soup"),
        ("great=not bad", "Great food, bad wine", "Not bad food, bad wine"),
        ("usa=france", "in the USA or France", "in the France or France"),
        ("france=uk", "in France or the UK", "in UK or the UK"),
        ("john=o'brien", "ask John", "ask O'Brien"),
        ("we=i", "so we can", "so I can"),
        ("i=we", "I ate, and I left", "We ate, and we left"),
        ("Café=Bar", "Cafe\u0301 café", "Bar café"),
    ],
)
def test_a_swap_is_written_as_a_person_would_write_it(pair, text, swapped):
    assert swap(*pair.split("="), text) == swapped


@SEEDED
@given(TEXTS, CUES, st.floats(0, 1), st.booleans(), st.booleans())
def test_deleting_an_inserted_cue_gives_the_text_back(text, cue, place, left, right):
    edited = insert((text,), Placement(cue, 0, place, left, right))
    assert len(list(Phrase(cue).spans(edited[0]))) == 1
    assert remove(edited, [Phrase(cue)]) == (text,)


@SEEDED
@given(st.lists(TEXTS, min_size=2, max_size=4), CUES)
def test_only_the_cue_changes(others, cue):
    text = f" {cue} ".join(others)
    assert substitute((text,), Phrase(cue), lambda *_: "#") == (" # ".join(others),)
    assert remove((text,), [Phrase(cue)]) == (" ".join(others),)


@SEEDED
@given(TEXTS, st.sampled_from(["good", "straße", "3.5", ".", "好吃", "good good"]))
def test_a_deletion_takes_nothing_but_the_cue_and_spaces(text, cue):
    kept = list(text)
    for start, end in Phrase(cue).spans(text):
        kept[start:end] = [
            character if character.isspace() else "" for character in text[start:end]
        ]
    (left,) = remove((text,), [Phrase(cue)])
    assert regex.sub(r"\p{Zs}", "", left) == regex.sub(r"\p{Zs}", "", "".join(kept))


@SEEDED
@given(
    st.text("aéßİıΣςǅﬁ'한й", min_size=1, max_size=5),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from(["NFC", "NFD", "NFKC"]),
)
def test_a_word_is_found_in_any_case_and_normalisation(word, case, form):
    spelling = normalize(form, case(word))
    assert list(Phrase(word).spans(f"ß 1 {spelling} 2"))[-1] == (4, 4 + len(spelling))
    assert fold(spelling) == fold(word)
