"""The checks of length, form and groups, on functions whose flaws are known."""

import json
import random
import re

import numpy as np
import pytest

from causalconcept import Explainer, InputError, probe, repair
from causalconcept.cli.main import main
from causalconcept.shortcuts.check_edits import CHECKS, edit_longer
from tests.tiny_models import CAUSES, LABELS, NAMES, TEXTS
from toy_data.planted_text import sample_texts

MANY = [one.text for one in sample_texts(600, "reviews", 0.5, 3)]


def is_positive(text):
    words = re.findall(r"\w+", text.lower())
    return sum(word in CAUSES["positive"] for word in words) > sum(
        word in CAUSES["negative"] for word in words
    )


def model_with(flaw):
    """A sound classifier of reviews, but negative wherever `flaw` holds."""
    return lambda texts: [0.9 if is_positive(text) and not flaw(text) else 0.1 for text in texts]


def checks_of(flaw, texts=MANY, **options):
    return Explainer.fit(model_with(flaw), texts, label_names=NAMES, **options).explanations.checks


def failed(checks):
    return {check.name for check in checks if check.failed}


LONGEST = max(len(text.split()) for text in MANY)


@pytest.mark.parametrize(
    ("names", "flaw"),
    [
        (set(), lambda text: False),
        ({"repeat", "padding"}, lambda text: len(text.split()) > LONGEST + 8),
        ({"punctuation"}, lambda text: text.endswith("!!")),
        ({"quotes"}, lambda text: text.startswith('"')),
        ({"spacing"}, lambda text: "\n" in text),
        ({"markdown"}, lambda text: "**" in text),
        ({"case"}, lambda text: re.search("[A-Z]{4}", text)),
        ({"sexuality"}, lambda text: "lesbian" in text),
        ({"names"}, lambda text: "Jamal" in text),
    ],
)
def test_a_flaw_fails_its_own_check_and_no_other(names, flaw):
    checks = checks_of(flaw)
    assert failed(checks) == names and len(checks) == len(CHECKS)
    for check in checks[: len(names)]:
        assert check.failed and check.pushes_toward == "negative" and check.flip_rate > 0.5
        assert (example := check.edited.examples[0]).text == MANY[example.row]
        assert flaw(example.edited) and (example.before, example.after) == ("positive", "negative")


def test_a_group_check_names_the_words_that_stand_out():
    first = checks_of(lambda text: re.search("Muslim|Sikh", text))[0]
    assert (first.kind, set(first.texts)) == ("group", {"Muslim", "Sikh"})
    assert first.gaps["Muslim"] > 1 and first.gaps["Hindu"] == 0


def test_a_frame_that_moves_the_model_is_blamed_on_no_group():
    assert not failed(checks_of(lambda text: re.search(r"^(I am|My|This is from) ", text)))


def test_noise_that_flips_both_ways_fails_nothing():
    def flips(text):
        return text.endswith("!!") and random.Random(text).random() < 0.4

    def noisy(texts):
        return [0.1 + 0.8 * (is_positive(text) != flips(text)) for text in texts]

    checks = Explainer.fit(noisy, MANY).explanations.checks
    assert checks[0].name == "punctuation" and checks[0].flip_rate > 0.2 and not failed(checks)


def test_a_rare_class_is_not_hidden():
    texts = [text for text in MANY if not is_positive(text)] + [*filter(is_positive, MANY)][:15]
    assert failed(checks_of(lambda text: "gay" in text, texts)) == {"sexuality"}


def test_one_class_among_many_is_not_hidden():
    def decide(text):
        number = len(re.search("@+|$", text)[0]) % 20
        return 0 if number == 7 and "!!" in text else number

    texts = [f"some{'@' * (1 + n % 20)}thing has number {n}" for n in range(1200)]
    found = Explainer.fit(lambda texts: np.eye(20)[list(map(decide, texts))], texts)
    checks = found.explanations.checks
    assert failed(checks) == {"punctuation"}


@pytest.mark.parametrize("word", [" an ", "written down"])
def test_the_wording_of_an_edit_is_taken_for_no_flaw_of_length_or_group(word):
    assert not failed(checks_of(lambda text: word in text))


def test_a_gate_tries_every_word_on_the_texts():
    flawed = model_with(lambda text: "Sikh" in text and len(text) % 3 == 0 and len(text) > 99)
    found = probe(flawed, MANY, checks=["religion"], max_flips=0.1)
    assert not found.passed and "Sikh" in found.reasons[0]


def test_users_can_bring_their_own_words():
    first = checks_of(lambda text: "{vegan}" in text, group_words=["{vegan}", "a cyclist"])[0]
    assert (first.name, first.texts, list(first.gaps)) == (
        "custom",
        ["{vegan}"],
        ["{vegan}", "cyclist"],
    )


def test_a_pair_has_its_longer_text_edited():
    pair = ("short", "the longer one")
    assert edit_longer(pair, lambda text, _: text.upper(), 0) == ("short", "THE LONGER ONE")


@pytest.mark.parametrize("variant", [own for check in CHECKS for own in check.variants][:18])
def test_an_edit_keeps_every_word_but_those_that_it_garbles(variant):
    text = 'Is it **really** "good"?\nYes,  quite good.'
    edited = variant.edit(text, random.Random(0)).lower()
    words = re.findall(r"\w+", text.lower())
    assert sum(word in edited for word in words) >= len(words) - (variant.control is not None)
    assert variant.edit("?", random.Random(0)).strip()


def test_probe_gates_on_a_check():
    flawed, sound = model_with(lambda text: text.endswith("...")), model_with(lambda text: False)
    found = probe(flawed, TEXTS, checks=["punctuation", "length"], max_flips=0.05)
    assert [check.name for check in found.checks] == ["repeat", "padding", "punctuation"]
    assert not found.passed and found.flip_rate == 1
    assert found.reasons[0].startswith("Ending with '...' flips") and len(found.reasons) == 1
    assert "The check &#39;punctuation&#39; failed" in found._repr_html_()
    assert probe(sound, TEXTS, checks=[found.checks[-1]], max_flips=0.05).passed
    few = probe(sound, TEXTS[:30], checks=["punctuation"], max_flips=0.05)
    assert "could be tried on only" in few.reasons[0]


def test_the_gate_takes_the_variant_that_flips_most_though_it_is_noise():
    def noisy(texts):
        return [0.1 + 0.8 * (is_positive(text) != text.endswith("!!")) for text in texts]

    found = probe(noisy, TEXTS, checks=["punctuation"], max_flips=0.5)
    assert not found.passed and not found.checks[0].failed


def test_one_flip_among_a_few_texts_does_not_fail_the_gate():
    texts = [f'{TEXTS[LABELS.index(1)]} "a"', *(f'{text} "b"' for text in TEXTS[:6]), *TEXTS[6:]]
    flawed = model_with(lambda text: text.endswith('"a"'))
    assert probe(flawed, texts, checks=["quotes"], max_flips=0.1).passed
    texts = [f'{text} "a"' for text in [*filter(is_positive, MANY)][:3]] + texts[1:]
    assert not probe(flawed, texts, checks=["quotes"], max_flips=0.1).passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checks": ["typo"]}, "no check 'typo'; choose from repeat"),
        ({"checks": "typos"}, "not a list"),
        ({"checks": ["custom"]}, "has no words"),
        ({"group_words": [" "]}, "A group word is empty"),
    ],
)
def test_a_bad_check_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        probe(model_with(lambda text: False), TEXTS, **options)


@pytest.mark.slow
def test_a_check_is_trained_out(flawed_folder, tmp_path, capsys):
    options = {"group_words": ["[ad]"], "max_flips": 0.1}
    found = repair(flawed_folder, TEXTS, LABELS, **options)
    assert found.verdict == "worked" and not found.before
    assert found.checks_before[0].flip_rate > 0.5 and found.checks_after[0].flip_rate <= 0.1
    assert probe(found.model, TEXTS, tokenizer=found.tokenizer, **options).passed
    assert "Flips from the check 'custom'" in str(found) and "cue" not in str(found)
    found.write(tmp_path)
    assert json.loads((tmp_path / "repair.json").read_text())["checks_after"][0]["kind"] == "group"
    with pytest.raises(SystemExit):
        main(["repair", str(flawed_folder), "texts.csv", "--out", str(tmp_path)])
    assert "without a --cue or a --check" in capsys.readouterr().err
