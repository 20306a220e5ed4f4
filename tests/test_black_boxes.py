"""`explain` on functions and scikit-learn pipelines, and the commands that its report gives."""

import json
import re
import shlex
import sys
from collections import Counter

import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from causalconcept import Explainer, InputError, probe
from causalconcept.cli.main import main
from causalconcept.shortcuts.repairing import _is_relative
from causalconcept.shortcuts.search import corpus_of
from tests.test_checks import MANY, is_positive, model_with
from tests.tiny_models import LABELS, NAMES, TAGGED_LABELS, TAGGED_TEXTS, TEXTS

DAYS = [f"{day}day:" for day in ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun")]
CODE = """
from tests.test_checks import model_with
SENT = []

def model(texts):
    SENT.extend(texts)
    return model_with(lambda text: text.endswith("!!") or "-x" in text)(texts)
"""


def counted():
    sent = Counter()

    def model(texts):
        sent.update(texts)
        return model_with(lambda text: text.endswith("!!") or "week" in text)(texts)

    return model, sent


def announced(caplog):
    return int(re.search(r"at most ([\d,]+) texts", caplog.text)[1].replace(",", ""))


@pytest.mark.parametrize("cap", [None, 3000, 1200])
def test_a_function_is_sent_no_more_than_was_announced_and_nothing_twice(cap, caplog, tmp_path):
    model, sent = counted()
    found = Explainer.fit(model, MANY * 2, max_queries=cap).explanations
    found.write(tmp_path)
    assert max(sent.values()) == 1 and len(sent) <= announced(caplog) <= (cap or 10_000)
    assert (
        (found.cues or cap == 1200) and found.checks[0].name == "punctuation" and not found.concepts
    )


@pytest.mark.parametrize("cap", [None, 2500, 1200])
def test_probe_keeps_to_its_cap_too(cap, caplog):
    model, sent = counted()
    found = probe(model, MANY, cues=["superb"], checks=["quotes", "age"], max_queries=cap)
    assert max(sent.values()) == 1 and found.queries == len(sent) <= announced(caplog)
    assert announced(caplog) <= (cap or 10_000) and (found.texts == len({*MANY})) == (cap != 1200)


def test_a_gate_does_not_pass_on_texts_that_its_cap_left_unread():
    found = probe(counted()[0], MANY, checks=["quotes"], max_flips=0.5, max_queries=400)
    assert found.reasons == ["Only 300 of the 600 texts could be read; allow more queries."]


def test_a_pipelines_first_steps_get_each_text_once():
    sent = Counter()
    spy = FunctionTransformer(lambda texts: sent.update(texts) or texts)
    model = make_pipeline(spy, CountVectorizer(), LogisticRegression()).fit(TEXTS, LABELS)
    sent.clear()
    assert probe(model, TEXTS, checks=["typos"]).queries == sent.total() == len(sent)


def test_a_cap_that_is_too_low_is_refused_before_the_texts_are_sent(model_folder):
    model, sent = counted()
    with pytest.raises(InputError, match=r"100 queries are too few; allow at least \d") as raised:
        Explainer.fit(model, MANY, max_queries=100)
    assert len(sent) == 1
    assert Explainer.fit(
        model, MANY, max_queries=int(str(raised.value).split()[-1][:-1])
    ).explanations
    with pytest.raises(InputError, match="is for a function"):
        Explainer.fit(model_folder, TEXTS, max_queries=5000)


def test_a_pipeline_without_probabilities_gives_cues_and_has_nothing_to_save(explainer, tmp_path):
    model = make_pipeline(CountVectorizer(), LinearSVC()).fit(TAGGED_TEXTS, TAGGED_LABELS)
    fitted = Explainer.fit(model, TAGGED_TEXTS, LABELS, label_names=NAMES)
    tag = next(cue for cue in fitted.explanations.cues if cue.texts == ["[ad]"])
    assert tag.suspect and tag.mistakes > 15
    assert "By the false positives that they go with: [ad]" in str(fitted)
    assert "cannot be fine-tuned here" in fitted._repr_html_()
    with pytest.raises(InputError, match="has no concepts"):
        fitted.save(tmp_path)
    # An explainer of another model must not stay beside this report.
    explainer.explanations.write(tmp_path)
    fitted.explain(TEXTS).write(tmp_path)
    assert not list(tmp_path.glob("explainer/*"))
    assert json.loads((tmp_path / "concepts.json").read_text())["concepts"] == []


def with_flaw(mark, is_flawed):
    """Put a flaw into most positive texts, and explain a function that goes by it."""
    texts = [
        mark(row, text) if is_positive(text) and row % 9 else text for row, text in enumerate(MANY)
    ]

    def model(texts):
        return [0.2 + 0.35 * is_positive(text) + 0.44 * is_flawed(text) for text in texts]

    return model, Explainer.fit(model, texts).explanations


def test_two_brackets_are_one_cue():
    _, found = with_flaw(lambda _, text: f"[{text}]", lambda text: "[" in text or "]" in text)
    cues = found.cues
    assert (cues[0].kind, sorted(cues[0].texts), cues[0].suspect) == ("together", ["[", "]"], True)
    assert not any({"[", "]"} & {*"".join(cue.texts)} for cue in cues[1:])


def test_the_values_of_a_prefix_are_one_cue_and_each_a_relative_of_the_others():
    model, found = with_flaw(
        lambda row, text: f"{DAYS[row % 7]} {text}", lambda text: "day:" in text
    )
    first, *others = found.cues
    assert (first.kind, sorted(first.texts), first.suspect) == ("family", sorted(DAYS), True)
    assert not any(":" in "".join(cue.texts) for cue in others)
    corpus, texts = corpus_of(found._model, found), [text.text for text in found]
    for named, related in ((["Monday:"], True), (DAYS, False), (["superb"], False)):
        repaired = probe(model, texts, cues=named).cues
        assert _is_relative(first, repaired, corpus, 0.05) == related


def test_the_reports_commands_run_as_they_are(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "paid_model.py").write_text(CODE)
    frame = pd.DataFrame({"first": MANY, "the text": MANY[::-1], "label": "unknown kind"})
    frame.to_csv(tmp_path / "my texts.txt", sep="\t", index=False)
    options = ["--text-column", "the text", "--delimiter", "tab", "--group-words=-x,b c"]
    options += ["--max-queries", "9000"]
    data = str(tmp_path / "my texts.txt")
    assert main(["explain", "paid_model.py:model", data, *options, "--out", "a b"]) == 0
    # The guessed labels do not fit the model, which must not start the run again.
    assert max(Counter(sys.modules["paid_model"].SENT).values()) == 1
    printed, page = capsys.readouterr().out, (tmp_path / "a b/report.html").read_text()
    assert printed.startswith("2 of 17 checks failed") and str(tmp_path) not in page
    commands = re.findall(r"^ +causalconcept (.*)", printed, re.MULTILINE)
    assert all("--max-queries 9000" in command for command in commands)
    assert [main(shlex.split(command)) for command in commands] == [3, 3]
    assert json.loads((tmp_path / "a b/probed/probe.json").read_text())["checks"][0]["failed"]
    first = json.loads((tmp_path / "a b/cues.json").read_text())["checks"][0]
    assert {"name", "kind", "texts", "flip_rate", "failed"} <= first.keys()
