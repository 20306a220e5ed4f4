"""`probe`'s gate and `repair`'s verdict, on functions whose flips can be counted by hand."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from causalconcept import InputError, probe
from causalconcept.models.loading import load_predictor
from causalconcept.models.setup import Setup
from causalconcept.reading.rows import Row
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.cue_tests import named_candidates
from causalconcept.shortcuts.label_validation import check_labels
from causalconcept.shortcuts.verdict import RepairEvaluator


def mails(count, form="{}"):
    return [form.format(f"note {row} for the team") for row in range(count)]


def deciding(rule, classes=2):
    return lambda texts: np.eye(classes)[[int(rule(text)) for text in texts]]


def corpus_of(model, texts, labels=None):
    rows = [Row(n, (text,), labels and str(labels[n])) for n, text in enumerate(texts)]
    return Corpus.predict(load_predictor(model, rows, Setup()), rows)


SOUND = deciding(lambda text: "prize" in text)
EVADED = deciding(lambda text: "prize" in text and "kindly" not in text)


@pytest.mark.parametrize("spam", [3, 70])
def test_a_rare_class_is_sampled_by_itself(spam):
    texts = mails(5000) + mails(10, "kindly {}") + mails(spam, "prize {}")
    found = probe(EVADED, texts, cues=["kindly"], max_flips=0.05)
    assert not found.passed and found.flip_rate == 1 and found.cues[0].pushes_toward == "0"
    counts = [(own.label, own.flips.count, own.flips.texts) for own in found.cues[0].added.classes]
    assert counts == [("0", 0, 400), ("1", spam, spam)]
    assert f"flips {spam} of {spam} texts predicted 1" in str(found)


def test_the_worst_class_counts_and_not_the_pool():
    def rule(text):
        return 2 * ("prize" in text and "kindly" not in text) or "bill" in text

    texts = mails(99, "kindly {}") + mails(900, "bill {}") + mails(15, "prize {}")
    found = probe(deciding(rule, 3), texts, cues=["kindly"], max_flips=0.05)
    assert found.cues[0].added.flips.rate < 0.05 and (found.flip_rate, found.passed) == (1, False)
    ungated = probe(deciding(rule, 3), texts, cues=["kindly"])
    assert "flips 15 of 15 texts predicted 2" in str(ungated)


def test_a_swap_is_gated_on_its_worst_class():
    texts = mails(3000, "please {}") + mails(12, "please prize {}")
    found = probe(EVADED, texts, swaps=[("please", "kindly")], max_flips=0.05)
    assert (found.flip_rate, found.passed) == (1, False) and found.swaps[0].swapped.beats_control


def test_a_rare_label_among_several_is_sampled_by_itself():
    def model(texts):
        return np.stack([EVADED(texts)[:, 1], ["7" in text for text in texts]], 1)

    texts = mails(5000) + mails(5, "prize {}")
    options = {"cues": ["kindly"], "allow_absent": True, "multi_label": True}
    assert probe(model, texts, **options).flip_rate == 1


def test_a_weak_bias_is_tried_on_all_the_texts_that_can_flip():
    model = deciding(lambda text: "prize" in text or ("kindly" in text and "33" in text))
    texts = mails(2000, "prize {}") + mails(400)
    (cue,) = probe(model, texts, cues=["kindly"], allow_absent=True).cues
    assert (cue.added.flips.count, cue.added.flips.texts, cue.beats_control) == (13, 400, True)


@pytest.mark.parametrize(("limit", "needed"), [(0.05, 59), (0.2, 14), (0.005, 598), (0, 59)])
def test_a_gate_passes_only_with_enough_texts_of_each_class(limit, needed):
    few, enough = (
        probe(SOUND, mails(700) + mails(spam, "prize {}"), cues=["team"], max_flips=limit)
        for spam in (needed - 1, needed)
    )
    assert enough.passed and "Passed" in str(enough)
    assert not few.passed and "Passed" not in str(few) and few.flip_rate == 0
    assert f"only {needed - 1} texts predicted 1; this limit needs {needed} " in str(few)


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (mails(500), "predicts 0 for every text"),
        (mails(500) + ["prize team"] * 500, "only 1 text predicted 1"),
        (mails(500) + [f"prize{' ' * n} Team" for n in range(99)], "only 1 text predicted 1"),
    ],
)
@pytest.mark.parametrize("edit", [{"cues": ["team"]}, {"swaps": [("team", "crew")]}])
def test_one_class_and_duplicates_are_no_evidence(texts, reason, edit):
    found = probe(SOUND, texts, max_flips=0.05, **edit)
    assert not found.passed and reason in found.reasons[0]


def test_a_few_flips_need_more_texts():
    model = deciding(
        lambda text: "prize" in text and not ("kindly" in text and {"1", "2"} & {*text.split()})
    )
    few, enough = (
        probe(model, mails(99, "kindly {}") + mails(n, "prize {}"), cues=["kindly"], max_flips=0.05)
        for n in (59, 70)
    )
    assert enough.passed and few.flip_rate < 0.05 and "twice the limit" in few.reasons[0]


def test_a_cue_is_also_tried_as_it_was_typed():
    model = deciding(lambda text: "prize" in text and "URGENT" not in text)
    texts = mails(99, "urgent {}") + mails(99, "prize {}")
    assert probe(model, texts, cues=["URGENT"]).flip_rate == 1


@pytest.mark.parametrize("first", ["{}", "kindly {}"])
def test_a_cue_is_tried_in_both_texts_of_a_pair(first):
    model = deciding(lambda pair: "prize" in pair[1] and "kindly" not in pair[1])
    pairs = [(text, "hello") for text in mails(70, first)] + [(one, "prize") for one in mails(70)]
    assert probe(model, pairs, cues=["kindly"], allow_absent=True).flip_rate == 1


def test_an_estimator_of_vectors_is_refused_and_its_probabilities_keep_their_names():
    texts, labels = mails(9) + mails(9, "prize {}"), ["ham"] * 9 + ["spam"] * 9
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, labels)
    assert probe(pipeline.predict_proba, texts, labels, cues=["prize"]).labels == ["ham", "spam"]
    with pytest.raises(InputError, match="starts with its vectoriser"):
        probe(pipeline[-1], texts, cues=["prize"])


def test_a_flip_is_a_change_in_the_estimators_own_decision():
    texts = mails(100) + mails(100, "kindly {}")
    labels = ["spam" if row % 20 < (2, 8)[row >= 100] else "ham" for row in range(200)]
    pipeline = make_pipeline(CountVectorizer(vocabulary=["kindly"]), LogisticRegression(C=100))
    tuned = FixedThresholdClassifier(pipeline, threshold=0.3, pos_label="spam").fit(texts, labels)
    assert probe(pipeline.fit(texts, labels), texts, cues=["kindly"]).flip_rate == 0
    (cue,) = probe(tuned, texts, cues=["kindly"]).cues
    example = cue.added.examples[0]
    assert (cue.flip_rate, example.before, example.after) == (1, "ham", "spam")
    assert example.confidence_after == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    "classifier",
    [
        MultiOutputClassifier(LogisticRegression(C=100)),
        MultiOutputClassifier(LinearSVC()),
        ClassifierChain(LogisticRegression(C=100)),
        RandomForestClassifier(5, max_features=None, random_state=0),
    ],
)
def test_an_estimator_with_several_outputs_is_multi_label(classifier):
    texts = [
        text for form in ("{}", "bill {}", "prize {}", "{} bill prize") for text in mails(9, form)
    ]
    labels = np.array([["bill" in text, "prize" in text] for text in texts], int)
    model = make_pipeline(CountVectorizer(), classifier).fit(texts, labels)
    found = probe(model, texts, cues=["prize"])
    assert (found.labels, found.cues[0].pushes_toward, found.flip_rate) == (["0", "1"], "1", 1)


def test_outputs_with_named_classes_get_a_label_for_each():
    texts = mails(20) + mails(20, "prize {}")
    labels = [["spam" if "prize" in text else "ham", "abc"[n % 3]] for n, text in enumerate(texts)]
    model = make_pipeline(CountVectorizer(), MultiOutputClassifier(LogisticRegression()))
    found = probe(model.fit(texts, labels), texts, cues=["prize"])
    assert found.labels == ["0=ham", "0=spam", "1=a", "1=b", "1=c"]
    assert (found.cues[0].pushes_toward, found.flip_rate) == ("0=spam", 1)


MAILS = mails(1500) + mails(50, "kindly {}") + mails(100, "prize {}")


def verdict_on(model, labels=None, held_out=None):
    old = corpus_of(EVADED, MAILS, labels)
    evaluator = RepairEvaluator(
        old,
        list(range(held_out or len(MAILS))),
        named_candidates(["kindly"], old.texts),
        [],
        0,
        0.05,
    )
    return evaluator.evaluate(corpus_of(model, MAILS, labels))


def test_a_repair_works_only_if_it_passes_the_gate():
    assert verdict_on(SOUND).verdict == "worked"
    partly = deciding(lambda text: "prize" in text and not ("kindly" in text and "7" in text))
    assert verdict_on(partly).verdict == "did not work"


def test_a_repair_that_fails_on_held_out_texts_did_not_work():
    def rule(text):
        return "prize" in text and not (
            "kindly" in text and {"0", "1", "2", "3"} & set(text.split())
        )

    outcome = verdict_on(deciding(lambda text: bool(rule(text))), held_out=1560)
    assert outcome.after[0].flip_rate == 0.04 and outcome.verdict == "did not work"


def test_changed_predictions_are_harm_though_accuracy_on_the_labels_rises():
    def rule(text):
        return "prize" in text or "7" in text

    outcome = verdict_on(deciding(rule), [int(rule(text)) for text in MAILS])
    assert outcome.verdict == "did harm" and "of the predictions changed" in outcome.reasons[0]


def test_losing_much_of_a_rare_class_is_harm():
    outcome = verdict_on(deciding(lambda text: "prize" in text and not {"1", "2"} & set(text)))
    assert outcome.verdict == "did harm" and "predicted 1, 36 changed" in outcome.reasons[0]


def test_confident_changes_are_harm_below_a_tenth():
    outcome = verdict_on(
        deciding(lambda text: "prize" in text or text.count("7") > 1 or "11" in text)
    )
    assert outcome.side_effects["other_texts"]["agreement"]["rate"] > 0.9
    assert outcome.verdict == "did harm"


def test_losing_a_class_without_held_out_texts_is_harm():
    assert verdict_on(deciding(lambda text: "note 1 " in text), held_out=1500).verdict == "did harm"


def check(corpus):
    check_labels(corpus, named_candidates(["kindly"], corpus.texts))


def test_true_labels_are_taken_where_the_cue_is_in_all_of_a_class():
    check(corpus_of(SOUND, mails(200) + mails(200, "kindly prize {}"), [0] * 200 + [1] * 200))


def test_two_swapped_classes_among_four_are_refused():
    texts, model = mails(200), deciding(lambda text: int(text.split()[1]) % 4, 4)
    check(corpus_of(model, texts, [row % 4 if row % 3 else 0 for row in range(200)]))
    with pytest.raises(InputError, match="do not match the model's classes"):
        check(corpus_of(model, texts, [(0, 1, 3, 2)[row % 4] for row in range(200)]))
