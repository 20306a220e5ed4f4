"""What must hold for any input. The examples are drawn from a fixed seed."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pytest import approx
from torch.testing import assert_close

from causalconcept import Explainer, InputError
from causalconcept.concepts.ablation import erase
from causalconcept.explain.serialization import read_saved
from causalconcept.measures.completeness import shapley_values
from causalconcept.measures.effects import measure_effects
from causalconcept.socrat.tokens import presence, tokenize
from tests.helpers import Axes, planted_clusters
from tests.test_reading import delimited, read, workbook

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
seeds = st.integers(0, 2**16)
characters = st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"])
tricky = st.sampled_from([*",;|\t\n\"' ", "NA", "007", "=1", "\u2028"])
texts = st.lists(characters | tricky, max_size=12).map(lambda parts: f"a{''.join(parts)}z")


@seeded
@given(seeds, st.integers(2, 20))
def test_erasing_removes_one_direction_and_nothing_else(seed, width):
    values, (direction, mean) = torch.randn(9, width, generator=torch.manual_seed(seed)).split(
        [7, 2]
    )
    erased = erase(values, direction, mean)
    assert_close((erased - mean) @ direction, torch.zeros(7), atol=1e-4, rtol=0)
    assert_close(erase(erased, -3 * direction, mean), erased, atol=1e-5, rtol=0)
    assert torch.linalg.matrix_rank(erased - values, atol=1e-4) == 1


@seeded
@given(seeds, st.permutations(range(12)), st.permutations(range(6)))
def test_effects_do_not_depend_on_the_order_of_rows_or_concepts(seed, rows, order):
    data, head, _ = planted_clusters(12, seed, width=6, positions=(1, 4, 2))
    basis = torch.linalg.qr(torch.randn(6, 6, generator=torch.manual_seed(seed))).Q
    first = measure_effects(Axes(basis), head, data)
    second = measure_effects(Axes(basis[order]), head, data.select(torch.tensor(rows)))
    assert first.racc == second.racc == 1
    assert_close(second.change, first.change[order][:, rows], atol=1e-5, rtol=0)
    assert 0 < first.ace <= 2 / 4 and first.delta_acc == approx(second.delta_acc)


@seeded
@given(seeds, st.integers(1, 12))
def test_shapley_values_share_out_the_whole_and_give_an_idle_concept_nothing(seed, count):
    sizes = np.append(np.random.default_rng(seed).normal(size=count), 0)

    def worth(coalitions):
        return [np.tanh(sizes[sorted(one)].sum()) for one in coalitions]

    values = shapley_values(range(count + 1), worth, seed)
    assert (sum(values.values()), values[count]) == approx((np.tanh(sizes.sum()), 0), abs=1e-9)


WRITERS = {
    "a.csv": delimited,
    "b.csv": lambda grid: delimited(grid, "utf-16", delimiter=";", lineterminator="\r\n"),
    "c.tsv": lambda grid: delimited(grid, "utf-8-sig", delimiter="\t"),
    "d.jsonl": lambda grid: "\n".join(
        json.dumps(dict(zip(grid[0], row, strict=True)), ensure_ascii=False) for row in grid[1:]
    ),
    "e.json": lambda grid: pd.DataFrame(grid[1:], columns=grid[0]).to_json(orient="records"),
    "f.parquet": lambda grid: pd.DataFrame(grid[1:], columns=grid[0]).to_parquet(),
    "g.xlsx": workbook,
}


@pytest.mark.slow
@seeded
@pytest.mark.parametrize("name", WRITERS)
@given(written=st.lists(texts, min_size=1, max_size=5), labelled=st.booleans())
def test_any_texts_are_read_as_they_were_written(tmp_path, name, written, labelled):
    grid = [["text", "label"], *([text, "positive"] for text in written)]
    content = WRITERS[name]([row[: 1 + labelled] for row in grid])
    try:
        found = read(tmp_path, name, content)
    except InputError as error:
        # In one column, a lone text of several lines cannot be told from two stray marks.
        assert not labelled and "--multiline" in str(error)
        found = read(tmp_path, name, content, multiline=True)
    assert found.texts == written


@pytest.mark.slow
@seeded
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
@given(start=st.floats(0, 1), noise=st.binary(max_size=6), cut=st.booleans())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, name, start, noise, cut):
    content = WRITERS[name]([["text", "label"], ["good, fine", "1"], ["bad\nawful", "0"]])
    content = content.encode() if isinstance(content, str) else content
    place = int(start * len(content))
    try:
        found = read(
            tmp_path, name, content[:place] + noise + content[place + len(noise) :] * (not cut)
        )
    except InputError as error:
        assert ";" in str(error)
    else:
        assert found.labels is None or len(found.labels) == len(found.texts)


@pytest.fixture(scope="module")
def saved(explainer, tmp_path_factory):
    explainer.save(folder := tmp_path_factory.mktemp("saved"))
    return folder, Explainer.load(folder)


@pytest.mark.slow
@seeded
@given(text=texts)
def test_a_loaded_explainer_explains_any_text_like_the_original(explainer, saved, text):
    assert list(saved[1].explain([text])) == list(explainer.explain([text]))


@seeded
@given(
    name=st.sampled_from(["explainer.json", "tensors.safetensors"]),
    start=st.floats(0, 0.999),
    flip=st.integers(1, 255),
)
def test_a_changed_byte_is_refused_or_changes_nothing(saved, tmp_path, name, start, flip):
    shutil.copytree(saved[0], tmp_path, dirs_exist_ok=True)
    content = bytearray((tmp_path / name).read_bytes())
    content[int(start * len(content))] ^= flip
    (tmp_path / name).write_bytes(content)
    try:
        found = read_saved(tmp_path)
    except InputError as error:
        assert "damaged" in str(error) or "upgrade" in str(error)
    else:
        whole = read_saved(saved[0])
        assert name == "explainer.json" and found.stored | {"model": ""} == whole.stored | {
            "model": ""
        }


@seeded
@given(
    st.text(characters | tricky.filter(lambda one: len(one) == 1)),
    st.sampled_from(["word", "character"]),
)
@example("l'e\u0301té 1,5.\u200d", "word")
def test_socrats_tokens_cover_a_text_and_are_all_present_in_it(text, unit):
    assert "".join(tokenize(text, unit).words) == "".join(text.split())
    assert presence(text, [text], unit).all()
