"""`probe`, on functions whose flips can be counted by hand."""

import json
import subprocess
import sys

import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from torch import nn

from causalconcept import Explainer, InputError, probe
from causalconcept.cli.main import main
from causalconcept.models.hooked import HookedModel
from causalconcept.models.hooks import HookPoint
from causalconcept.models.loading import load_predictor
from causalconcept.models.setup import Setup
from causalconcept.reading.rows import Row
from tests.reference_outputs import SHORT, WORDS, own
from tests.tiny_models import CAUSES, LABELS, NAMES, TAG, TAGGED_LABELS, TAGGED_TEXTS, TEXTS, family


def follows_the_tag(texts):
    return [float(TAG in text or bool(CAUSES["positive"] & set(text.split()))) for text in texts]


def test_flips_are_counted_among_the_texts_that_can_flip():
    (cue,) = probe(follows_the_tag, TAGGED_TEXTS, LABELS, cues=[TAG], label_names=NAMES).cues
    tagged = LABELS[::4]
    others = LABELS.count(0) - tagged.count(0)
    assert (cue.added.flips.count, cue.added.flips.texts) == (others, others)
    assert (cue.removed.flips.count, cue.removed.flips.texts) == (tagged.count(0), len(tagged))
    assert (cue.pushes_toward, cue.flip_rate, cue.added.control.count) == ("positive", 1, 0)
    assert cue.added.flips.low == pytest.approx(others / (others + 1.96**2), abs=1e-4)
    assert (cue.misled.rate, cue.misled_without.rate) == (1, 0)


def test_a_word_without_an_effect_passes():
    found = probe(follows_the_tag, TAGGED_TEXTS, cues=["week"], max_flips=0)
    assert found.passed and not found.cues[0].beats_control and not found.cues[0].signs


def test_a_swap_is_tried_on_the_texts_that_have_its_first_side():
    def biased(texts):
        return [0.9 if "she" in text.lower().split() else 0.1 for text in texts]

    texts = [f"He {text}" for text in TEXTS[:30]] + TEXTS[30:60]
    found = probe(biased, texts, swaps={"he": "she"}, max_flips=0.5)
    (swap,) = found.swaps
    assert (swap.swapped.flips.count, swap.swapped.control.count, swap.share) == (30, 0, 0.5)
    assert swap.swapped.examples[0].edited.startswith("She ") and not found.passed


@pytest.mark.parametrize("classifier", [LogisticRegression(C=100), LinearSVC()])
def test_a_scikit_learn_pipeline_gives_its_own_class_names(classifier):
    names = [NAMES[label] for label in TAGGED_LABELS]
    pipeline = make_pipeline(CountVectorizer(), classifier).fit(TAGGED_TEXTS, names)
    (cue,) = probe(pipeline, TAGGED_TEXTS, names, cues=[TAG]).cues
    assert cue.pushes_toward == "positive" and cue.flip_rate > 0.9


def test_a_repeated_text_counts_once():
    texts = [f"awful {TAG}"] * 30
    (cue,) = probe(follows_the_tag, texts, cues=[TAG]).cues
    assert cue.removed.flips.texts == 1 and not cue.beats_control


def test_a_clear_effect_on_few_texts_fails_the_limit():
    def needs_both(texts):
        return [float("zebra" in text and "crossing" in text) for text in texts]

    texts = [f"zebra crossing {text}" for text in TEXTS[:9]] + TEXTS[9:]
    assert probe(needs_both, texts, cues=["zebra"]).flip_rate == 1


def test_a_cue_that_switches_a_label_off_is_seen():
    def excuses(texts):
        return [["awful" in text and "please" not in text, "awful" in text] for text in texts]

    found = probe(excuses, TEXTS, cues=["please"], multi_label=True, allow_absent=True)
    assert found.cues[0].added.flips.count == sum("awful" in text for text in TEXTS)


def test_a_multi_label_pipeline_needs_no_probabilities():
    marks = [[label, TAG in text] for text, label in zip(TAGGED_TEXTS, LABELS, strict=True)]
    pipeline = make_pipeline(CountVectorizer(), OneVsRestClassifier(LinearSVC()))
    found = probe(pipeline.fit(TAGGED_TEXTS, marks), TAGGED_TEXTS, cues=[TAG], multi_label=True)
    assert (found.cues[0].pushes_toward, found.flip_rate) == ("1", 1)


@pytest.mark.slow
def test_truncated_edits_are_not_counted(flawed_folder):
    long = [f"{text} " * 9 for text in TEXTS[:100]]
    (cue,) = probe(flawed_folder, TAGGED_TEXTS[100:] + long, cues=[TAG]).cues
    assert cue.added.flips.rate > 0.9
    with pytest.raises(InputError, match="past the part of these texts that the model reads"):
        probe(flawed_folder, [text + TAG for text in long[:50]] + long[50:], cues=[TAG])


class Lookup(nn.Module):
    """Has no submodule to split at. It follows the tag."""

    def __init__(self, noise=0):
        super().__init__()
        self.weights, self.noise = nn.Parameter(torch.zeros(600), requires_grad=False), noise
        self.weights[WORDS.encode(f" {TAG}", add_special_tokens=False)[-1]] = 6

    def forward(self, ids):
        return self.weights[ids].sum(1) - 3 + self.noise * torch.rand(len(ids))


def test_a_network_that_cannot_be_split_is_probed():
    with pytest.raises(InputError, match="no numbered layers"):
        Explainer.fit(Lookup(), TAGGED_TEXTS, tokenizer=WORDS)
    (cue,) = probe(Lookup(), TAGGED_TEXTS, cues=[TAG], tokenizer=WORDS).cues
    assert (cue.added.flips.rate, cue.removed.flips.rate, cue.added.control.count) == (1, 1, 0)


def test_probe_does_not_split_the_network(flawed_folder, monkeypatch):
    monkeypatch.setattr(HookedModel, "__init__", lambda *_: pytest.fail("it was split"))
    monkeypatch.setattr(HookPoint, "attach", lambda *_: pytest.fail("a layer was hooked"))
    assert probe(flawed_folder, TAGGED_TEXTS, cues=[TAG]).flip_rate > 0.9


@pytest.mark.slow
def test_loading_a_predictor_imports_no_split_model():
    program = "import sys, causalconcept.models.loading; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "causalconcept.models.network" in modules
    assert not {"causalconcept.models.split", "causalconcept.models.hooks"} & set(modules)


def test_a_nondeterministic_network_is_refused():
    with pytest.raises(InputError, match="same output twice"):
        probe(Lookup(noise=1), TAGGED_TEXTS, cues=[TAG], tokenizer=WORDS)


def test_a_network_that_reads_its_padding_gets_none_even_if_checked_on_one_text():
    model = family("fnet")
    predictor = load_predictor(model, [Row(0, (SHORT[0],))], Setup(), WORDS, "cpu")
    found = predictor([(text,) for text in SHORT]).probabilities
    torch.testing.assert_close(found, own(model), atol=1e-4, rtol=0)


def test_an_absent_cue_can_be_allowed():
    (cue,) = probe(follows_the_tag, TEXTS, cues=[TAG], allow_absent=True).cues
    assert (cue.share, cue.flip_rate, cue.removed.flips.texts) == (0, 1, 0)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (follows_the_tag, {}, "nothing to test"),
        (follows_the_tag, {"cues": ["zebra"]}, "'zebra' never occurs"),
        (follows_the_tag, {"cues": ["w.*k"]}, "never occurs"),
        (follows_the_tag, {"cues": "week"}, "not a list"),
        (follows_the_tag, {"cues": [" "]}, "cue is empty"),
        (follows_the_tag, {"cues": ["x" * 501]}, "over 500 characters"),
        (follows_the_tag, {"swaps": [("week", "")]}, "side of a swap is empty"),
        (follows_the_tag, {"swaps": [("week", "week")]}, "changes nothing"),
        (follows_the_tag, {"swaps": ["he"]}, "not a pair"),
        (follows_the_tag, {"cues": ["week"], "max_flips": 5}, "share from 0 to 1"),
        (lambda texts: [7.0] * len(texts), {"cues": ["week"]}, "not from 0 to 1"),
        (lambda texts: ["yes"] * len(texts), {"cues": ["week"]}, "no array of numbers"),
        (lambda texts: [0.5], {"cues": ["week"]}, "has the shape"),
        (lambda texts: [[0.9, 0.9]] * len(texts), {"cues": ["week"]}, "do not add up to 1"),
        (LogisticRegression(), {"cues": ["week"]}, "fit it first"),
        (3, {"cues": ["week"]}, "makes no predictions"),
    ],
)
def test_what_cannot_be_probed_is_refused_with_its_cause(model, options, message):
    with pytest.raises(InputError, match=message):
        probe(model, TEXTS, **options)


@pytest.mark.slow
def test_the_command_tells_too_many_flips_from_bad_input(flawed_folder, tmp_path, capsys):
    pd.DataFrame({"text": TAGGED_TEXTS}).to_csv(data := tmp_path / "a.csv", index=False)
    command = ["probe", str(flawed_folder), str(data), "--out", str(tmp_path), "--max-flips", "20%"]
    assert main([*command, "--cue", TAG]) == 3
    assert "Failed: the largest flip rate" in capsys.readouterr().out
    saved = json.loads((tmp_path / "probe.json").read_bytes())
    assert (saved["passed"], saved["max_flips"], saved["cues"][0]["texts"]) == (False, 0.2, [TAG])
    assert main([*command, "--cue", "week", "--swap", "story=note"]) == 0
    assert main([*command, "--cue", "zebra"]) == main(command) == 1
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--swap", "he="])
