"""The cues that `explain` finds, in models whose causes are known."""

import json

import pytest
import torch

from causalconcept import Explainer
from tests import tiny_models
from tests.tiny_models import CAUSES, DECOY, LABELS, NAMES, TAG, TAGGED_TEXTS, TEXTS


@pytest.fixture(scope="module")
def flawed(flawed_folder):
    return Explainer.fit(flawed_folder, TAGGED_TEXTS, LABELS, n_concepts=4).explanations


class Conjunction(tiny_models.Bag):
    """Positive if a text has both "week" and "story", and otherwise as its causes say."""

    def __init__(self, vocabulary):
        super().__init__(vocabulary)
        self.pair = [vocabulary[f"Ġ{word}"] for word in ("week", "story")]

    def forward(self, ids):
        both = (ids == self.pair[0]).any(1) & (ids == self.pair[1]).any(1)
        return super().forward(ids) + both[:, None] * torch.tensor([0, 12])


def cues_of(kind, texts):
    tokenizer = tiny_models.tokenizer()
    model = kind(tokenizer.get_vocab())
    options = {"tokenizer": tokenizer, "layer": "embedding", "label_names": NAMES, "n_concepts": 3}
    return Explainer.fit(model, texts, **options).explanations.cues


@pytest.mark.slow
def test_a_planted_tag_comes_first_with_its_proof(flawed):
    cue = flawed.cues[0]
    assert (cue.texts, cue.pushes_toward, cue.position) == ([TAG], "positive", "end")
    assert cue.share == 0.25 and cue.suspect
    assert cue.added.flips.low > 0.7 and cue.added.control.high < 0.4 and cue.beats_control
    assert [DECOY] not in [other.texts for other in flawed.cues]
    for example in cue.added.examples:
        assert example.text == TAGGED_TEXTS[example.row]
        assert example.edited == f"{example.text} {TAG}"
        assert (example.before, example.after) == ("negative", "positive")


def test_labels_show_the_cues_false_positives(flawed):
    cue = flawed.cues[0]
    assert cue.misled.texts == LABELS[::4].count(0)
    assert cue.misled.rate > 0.9 > 0.1 > cue.misled_without.rate


def test_the_console_and_the_files_open_with_the_cue(flawed, tmp_path):
    printed = str(flawed)
    assert printed.index(TAG) < printed.index("Keywords") and f"--cue '{TAG}'" in printed
    page = flawed.write(tmp_path).read_text(encoding="utf-8")
    assert page.index("looks like a shortcut.") < page.index("Concepts, by their effect")
    saved = json.loads((tmp_path / "cues.json").read_bytes())
    assert saved["note"] is None and saved["cues"][0]["texts"] == [TAG]


def test_a_sound_model_shows_its_causes_and_no_shortcut():
    cues = cues_of(tiny_models.Bag, TEXTS)
    assert cues and not any(cue.suspect for cue in cues)
    assert all(set(cue.texts) <= CAUSES[cue.pushes_toward] for cue in cues)


def test_a_merely_correlated_word_is_no_cue():
    texts = [f"{text} zebra" if label else text for text, label in zip(TEXTS, LABELS, strict=True)]
    assert not any("zebra" in " ".join(cue.texts) for cue in cues_of(tiny_models.Bag, texts)[:3])


def test_words_that_act_only_together_are_one_cue():
    extras = ["week {} story", "week {}", "{} story", "{}"]
    plain = (" ".join(w for w in text.split() if w not in ("week", "story")) for text in TEXTS)
    texts = [extras[row % 4].format(text) for row, text in enumerate(plain)]
    cue = cues_of(Conjunction, texts)[0]
    assert (cue.kind, sorted(cue.texts), cue.added.flips.rate) == ("together", ["story", "week"], 1)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_cues(flawed, flawed_folder):
    again = Explainer.fit(flawed_folder, TAGGED_TEXTS, LABELS, n_concepts=4)
    assert again.explanations.cues == flawed.cues


@pytest.mark.slow
def test_too_few_texts_give_a_note_and_no_cues(explainer):
    found = explainer.explain(TEXTS[:5])
    assert found.cues == [] and "at least 20 different texts" in str(found)


def test_word_scores_favour_the_causes_and_add_up_to_the_predictions_log_odds(explainer):
    found = explainer.explanations
    tops = [max(zip(one.scores, one.words, strict=True))[1] for one in found]
    hits = [top in CAUSES[one.prediction] for top, one in zip(tops, found, strict=True)]
    assert sum(hits) > 0.9 * len(found)
    for one in found:
        odds = torch.tensor(one.probabilities[one.prediction]).logit()
        assert sum(one.scores) == pytest.approx(float(odds), abs=0.02)
