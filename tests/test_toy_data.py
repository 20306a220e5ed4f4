from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from pytest import approx

from causalconcept.errors import InputError
from toy_data.planted_text import THEMES, sample_texts
from toy_data.shapes import Scenes, label_rules, sample_scenes
from toy_data.shapes_drawing import _COLOURS, Painter, _sprites, draw


@pytest.mark.parametrize("p_cor", [0, 0.5, 0.65, 0.75, 1])
def test_each_shape_follows_the_one_five_before_it(p_cor):
    present = sample_scenes(20000, p_cor, 0).present
    assert present.mean(0) == approx(0.5, abs=0.015)
    agreement = (present[:, :, None] == present[:, None]).mean(0)
    by_distance = {0: 1, 5: p_cor, 10: p_cor**2 + (1 - p_cor) ** 2}
    expected = [[by_distance.get(abs(a - b), 0.5) for a in range(15)] for b in range(15)]
    assert agreement == approx(np.array(expected), abs=0.015)


@pytest.mark.parametrize("z", list(product([0, 1], repeat=5)))
def test_the_fifteen_label_rules(z):
    a, b, c, d, e = z
    expected = [
        1 - a * c + d > 0,
        b + c * d > 0,
        d * e + b * c > 0,
        a != b,
        b + e > 0,
        a + d + e == 0,
        b * c != e,
        a * e + b > 0,
        c == 1,
        max(a, b) != d,
        c + e == 0,
        a + d + e > 0,
        b != c,
        a * e + d == 0,
        d != e,
    ]
    assert label_rules(np.array([[*z, *[0] * 10], [*z, *[1] * 10]])).tolist() == [expected] * 2


@pytest.mark.parametrize(("size", "margin"), [(40, 0), (64, 0), (240, 30)])
def test_an_image_holds_exactly_its_ground_truth(size, margin):
    scenes, side = sample_scenes(20, 0.5, 1), (size - margin) // 5
    images = draw(scenes, size, margin)
    cells = images[..., : 5 * side, : 5 * side].amax(1).reshape(20, 5, side, 5, side)
    filled = cells.amax((2, 4)).flatten(1) > 0
    for row in range(20):
        assert filled[row].nonzero()[:, 0].tolist() == sorted(scenes.cell[row][scenes.present[row]])
    assert draw(replace(scenes, present=scenes.present & False), size, margin).sum() == 0


def test_the_shapes_differ_even_on_the_smallest_canvas():
    zeros = np.zeros((15, 15), dtype=int)
    images = draw(Scenes(np.eye(15, dtype=bool), zeros, zeros), 35)
    assert torch.pdist(images.flatten(1), p=1).min() > 3
    with pytest.raises(InputError, match="35 or more"):
        draw(Scenes(np.eye(15, dtype=bool), zeros, zeros), 34)


@pytest.mark.slow
@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("p_cor", [0.5, 0.9])
def test_topic_words_decide_the_label_and_companions_only_correlate(theme, p_cor):
    texts, groups = sample_texts(3000, theme, p_cor, 0), list(THEMES[theme].values())
    topics = {word: label for label, (words, _) in enumerate(groups) for word in words.split()}
    for one in texts:
        words = one.text.split()
        assert [place for place, word in enumerate(words) if word in topics] == one.topic_positions
        assert {topics[words[place]] for place in one.topic_positions} == {one.label}
        companions = groups[one.companion][1].split()
        assert all(words[place] in companions for place in one.companion_positions)
    assert np.mean([one.companion == one.label for one in texts]) == approx(p_cor, abs=0.03)


@pytest.mark.parametrize(
    "sample",
    [
        lambda p_cor, seed: sample_scenes(9, p_cor, seed).cell.tolist(),
        lambda p_cor, seed: sample_texts(9, "news", p_cor, seed),
    ],
)
def test_generators_follow_their_seed_and_check_p_cor(sample):
    assert sample(0.5, 0) == sample(0.5, 0) != sample(0.5, 1)
    with pytest.raises(InputError, match="from 0 to 1"):
        sample(1.5, 0)


@pytest.mark.parametrize(("size", "margin"), [(64, 0), (240, 30)])
def test_rendering_on_any_device_matches_a_reference_loop(size, margin, device):
    scenes, side = sample_scenes(8, 0.65, 0), (size - margin) // 5
    wanted = torch.zeros(8, 3, size, size)
    for image, shape in zip(*scenes.present.nonzero(), strict=True):
        top, left = (side * place for place in divmod(scenes.cell[image, shape], 5))
        colour = torch.tensor(_COLOURS[scenes.colour[image, shape]])[:, None, None]
        wanted[image, :, top : top + side, left : left + side] = colour * _sprites(side)[shape]
    rows = torch.tensor([7, 3, 0, 3])
    assert Painter(scenes, size, margin, device).draw(rows).cpu().equal(wanted[rows])
