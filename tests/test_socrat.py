"""SOCRAT as a user calls it, on black boxes whose dependencies are planted."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

from causalconcept import InputError, socrat
from causalconcept.socrat import BlackBoxError, Edits, NoVariationError

WORDS = Edits("word", alphabet=[f"w{number}" for number in range(30)])
TEXT = "one two three four five six"


def shout(texts):
    return [text.upper() for text in texts]


def explain(box=shout, text=TEXT, **options):
    return socrat.explain(box, text, **{"perturber": WORDS, "time_limit": 0} | options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("text", "change", "sources"),
    [
        (TEXT, lambda words: words[::-1], [5, 4, 3, 2, 1, 0]),
        (TEXT, sorted, [4, 3, 0, 5, 2, 1]),
        ("the cat saw the dog near the barn", lambda words: words[::-1], [7, 6, 5, 4, 3, 2, 1, 0]),
        (
            "red fox runs far",
            lambda words: [one for one in words for _ in "12"],
            [0, 0, 1, 1, 2, 2, 3, 3],
        ),
    ],
)
def test_reordered_and_repeated_tokens_are_traced_to_their_sources(text, change, sources, seed):
    found = explain(
        lambda texts: shout([" ".join(change(one.split())) for one in texts]), text, seed=seed
    )
    assert found.graph.weights.argmax(0).tolist() == sources
    together = {(i, j) for one in found.selection.chunks for i in one.input for j in one.output}
    assert {(i, j) for j, i in enumerate(sources)} <= together


def test_a_token_with_two_causes_has_two_credible_edges_and_a_constant_one_has_none():
    def box(texts):
        return ["so " + "yes" * ({"two", "five"} <= set(text.split())) for text in texts]

    graph = explain(box).graph
    assert np.argwhere(graph.weights > 2 * graph.uncertainty).tolist() == [[1, 1], [4, 1]]
    assert not graph.weights[:, 0].any()


def test_characters_are_perturbed_by_edits_unless_told_otherwise():
    found = socrat.explain(shout, "banana", unit="character", output_unit="character")
    assert found.graph.weights.argmax(0).tolist() == list(range(6))
    assert found.spread.distinct == 100 and 1 / 6 < found.spread.mean_distance < 2 / 6


def test_queries_are_batched_deduplicated_and_capped_and_the_prefix_stays():
    batches = []

    def box(texts):
        batches.append(texts)
        return shout(texts)

    def repeating(text, count, seed):
        return [text, *WORDS(text, count // 2, seed) * 2]

    found = explain(box, prefix="say: ", perturber=repeating, budget=20, batch_size=8)
    asked = [text for batch in batches for text in batch]
    assert list(map(len, batches)) == [1, 1, 8, 8, 2]
    assert len(set(asked)) + 1 == found.queries == found.spread.distinct + 2 == 20
    assert all(text.startswith("say: ") for text in asked)
    assert found.graph.input == TEXT.split()


def test_a_failure_names_its_input_and_a_second_call_resumes_from_the_cached_answers():
    fatal = WORDS(TEXT, 100, 0)[40]

    def fragile(texts):
        if fatal in texts:
            raise ConnectionError("rate limit")
        return shout(texts)

    with pytest.raises(BlackBoxError, match=f"rate limit.* on '{fatal}'") as caught:
        explain(fragile)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.text == fatal and len(error.answers) == 41
    resumed = explain(answers=error.answers)
    assert resumed.queries == 61
    assert np.array_equal(resumed.graph.weights, explain().graph.weights)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        (lambda texts: "ONE", "gave a str"),
        (lambda texts: [], "gave 0 answers"),
        (lambda texts: [None for _ in texts], "gave a NoneType and not a text on 'one two"),
        (lambda texts: (1 / 0 for _ in texts), "division by zero"),
        ("gpt", "not a function"),
    ],
)
def test_a_malformed_answer_of_the_black_box_gets_a_clear_error(box, message):
    with pytest.raises(InputError, match=message):
        explain(box)


@pytest.mark.parametrize(
    ("text", "answer", "kind", "message"),
    [
        (" \n", "x", InputError, "text is empty"),
        ("word " * 201, "x", InputError, "more than 200 tokens"),
        ("a\udcff", "x", InputError, "UTF-8"),
        (TEXT, "x " * 401, InputError, "answer more briefly"),
        (TEXT, " ", NoVariationError, "output is empty"),
        (TEXT, "I don't know.", NoVariationError, "never varied in 100 perturbations"),
    ],
)
def test_what_cannot_be_explained_gets_a_clear_message(text, answer, kind, message):
    with pytest.raises(kind, match=message):
        explain(lambda texts: [answer] * len(texts), text)


def test_answers_survive_a_box_that_yields_and_an_output_that_never_varies():
    def yielding(texts):
        for text in texts:
            yield text if len(asked) < 7 else 1 / 0
            asked.append(text)

    asked = []
    for box, kept in ((yielding, 6), (lambda texts: ["a"] * len(texts), 101)):
        with pytest.raises((BlackBoxError, NoVariationError)) as caught:
            explain(box)
        assert len(caught.value.answers) == kept


def test_a_nondeterministic_box_gets_a_warning():
    generator = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="turn its sampling off"):
        found = explain(lambda texts: [" ".join(generator.choice([*"abcd"], 5)) for _ in texts])
    assert not found.as_json()["repeatable"] and explain().repeatable


def test_the_summary_names_the_cause_of_a_one_word_answer():
    found = explain(lambda texts: ["yes" if "four" in text else "no" for text in texts])
    assert "heaviest: four -> yes" in repr(found)


def test_the_summary_escapes_a_black_boxs_escape_sequences():
    found = explain(lambda texts: [f"\x1b[2J {text}" for text in texts], TEXT)
    assert "\x1b" not in repr(found) and r"Output: \x1b[2J" in repr(found)


def test_tokens_that_no_perturbation_changed_are_named():
    found = explain(perturber=lambda *_: ["one two three four five", "two three four five six"])
    assert found.spread.never_changed == [1, 2, 3, 4]
    assert "say nothing: two three four five" in repr(found)


def test_the_files_hold_the_graph_and_keep_text_as_text(tmp_path):
    found = explain(text="<b>5$ & $x^2 好 \x07 👍")
    found.write(tmp_path)
    stored = json.loads((tmp_path / "explanation.json").read_text(encoding="utf-8"))
    assert "".join(stored["input"]) == "<b>5$&$x^2好\x07👍"
    assert np.shape(stored["weights"]) == np.shape(stored["uncertainty"]) == (13, 13)
    assert stored["chunks"][0].keys() == {"input", "output", "weight", "lost"}
    for name in ("heatmap", "chunks"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        shown = set(ElementTree.parse(tmp_path / f"{name}.svg").getroot().itertext())
        assert {"<", "&", "$", "好", "👍"} <= shown
    assert found._repr_html_().count("<img") == 2
