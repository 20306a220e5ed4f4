"""Labels, as people write them, give the classes that they mean."""

import numpy as np
import pandas as pd
import pytest
import torch

from causalconcept import InputError
from causalconcept.reading.labels import LabelColumn, NamedNumber, match_labels

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ["negative", "positive"]
STARS = ["1 star", *(f"{number} stars" for number in range(2, 6))]
TOPICS = ["World", "Sports", "Business", "Science"]


def test_labels_are_names_or_numbers():
    given = [" \uff30ositive.", 0, 1.0, "1,0", True, "", float("nan"), NamedNumber(1, "neg", 2)]
    wanted = ["positive", "negative", *["positive"] * 3, None, None, "negative"]
    assert match_labels(given, NAMES, False) == wanted
    assert match_labels([NamedNumber(1, "good", 2)], NAMES, False) == ["positive"]
    assert match_labels(["NA", "n/a", "1.00e+00"], NAMES, False) == [None, None, "positive"]
    assert match_labels(["NA"], ["EU", "NA"], False) == ["NA"]


@pytest.mark.parametrize(
    ("labels", "names", "places"),
    [
        ([1, "3"], ["1", "2", "3"], [0, 2]),
        ([1, 5, 3], STARS, [0, 4, 2]),
        ([1, 5], STARS[::-1], [4, 0]),
        ([0, 4, 2], STARS, [0, 4, 2]),
        (["2 star", "★★★☆☆", "Five stars", "5.0"], STARS, [1, 2, 4, 4]),
        ([10, 1], [f"{number}/10" for number in range(1, 11)], [9, 0]),
        ([3, 1], ["rating_1", "rating_2", "rating_3"], [2, 0]),
        ([3, 1], ["1 - poor", "2 - fair", "3 - good"], [2, 0]),
        ([3, 1], ["★", "★★", "★★★"], [2, 0]),
        ([0, 1], ["covid19", "h5n1"], [0, 1]),
        ([NamedNumber(0, "0", 5), NamedNumber(1, "1", 5)], STARS, [0, 1]),
        ([NamedNumber(1, "2 star", 5)], STARS, [1]),
        ([1, 2, 3, 4, 4], TOPICS, [0, 1, 2, 3, 3]),
        ([2, 1, 2], ["LABEL_0", "LABEL_1"], [1, 0, 1]),
        (["−1", "+1", -1.0], NAMES, [0, 1, 0]),
        (np.array([-1, 1]), ["LABEL_0", "LABEL_1"], [0, 1]),
        (torch.tensor([-1, 1]), ["POSITIVE", "NEGATIVE"], [1, 0]),
        (pd.Series([-1, 0, 1]), ["positive", "negative", "neutral"], [1, 2, 0]),
        ([-1, 0, 1], ["LABEL_0", "LABEL_1", "LABEL_2"], [0, 1, 2]),
        (["pos", "NEG", "yes", "no"], NAMES, [1, 0, 1, 0]),
        (["–1", "1"], ["toxic", "non-toxic"], [1, 0]),
        (["yes", "no"], ["Spam", "not_spam"], [0, 1]),
        (["very_bad"], ["Bad", "Very bad"], [1]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_whole_column_sets_the_scale(labels, names, places):
    assert match_labels(labels, names, False) == [names[place] for place in places]


@pytest.mark.parametrize(
    ("labels", "names", "classes", "other"),
    [
        ([2, 4], STARS, ["2 stars", "4 stars"], "2=3 stars,4=5 stars"),
        (
            [1, 2],
            ["one star", "two stars", "three stars"],
            ["one star", "two stars"],
            "1=two stars",
        ),
        ([1, 3], TOPICS, ["Sports", "Science"], "1=World,3=Business"),
    ],
)
def test_numbers_that_fit_two_scales_name_the_other(labels, names, classes, other):
    with pytest.warns(UserWarning, match=f"--label-map '{other}"):
        assert match_labels(labels, names, False) == classes


@pytest.mark.parametrize(
    ("labels", "names", "message"),
    [
        ([1, 2], NAMES, "'2' of row 1"),
        ([0, 1, 5], STARS, "'0' of row 0"),
        ([1, 0, -1], NAMES, "'-1' of row 2"),
        ([-1, -1], NAMES, "'-1' of row 0"),
        ([1, -1, 0], ["entailment", "neutral", "contradiction"], "'-1' of row 1"),
        ([NamedNumber(1, "good", 2)], ["negative", "neutral", "positive"], "'good' of row 0"),
    ],
)
def test_labels_that_fit_no_scale_are_refused(labels, names, message):
    with pytest.raises(InputError, match=f"{message} is none of the model's.*--label-map"):
        match_labels(labels, names, False)


def test_a_map_says_what_labels_stand_for():
    told = []
    column = LabelColumn(
        ["1.0", "3", "5"], {"1": "NEGATIVE", "3": "", "5": "positive"}, told.append, told.append
    )
    assert match_labels(column, NAMES, False) == ["negative", None, "positive"]
    assert told == [{"1.0": "negative", "5": "positive"}]
    with pytest.raises(InputError, match="no class 'bad'"):
        match_labels(LabelColumn(["1"], {"1": "bad"}, told.append, told.append), NAMES, False)


def test_multi_label_cells_are_lists_or_multi_hot():
    several = ["c; a", [1, 0, 1], "['a', 'c']", [0, 2], "[1. 0. 1.]", "", None]
    assert match_labels(several, "abc", True) == [["a", "c"]] * 5 + [[], None]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["0|1", "0"], ["ab", "a"]),
        ([[1, 0], [1], []], ["ab", "b", ""]),
        (["0,1", "1,1"], ["b", "ab"]),
        ([[0, 1], [1, 0]], ["b", "a"]),
        (np.array([[0, 1]]), ["b"]),
        ([[False, True]], ["b"]),
    ],
)
def test_the_other_rows_disambiguate_indices_from_multi_hot(labels, classes):
    assert match_labels(labels, "ab", True) == list(map(list, classes))


@pytest.mark.parametrize("labels", [["0;1", "0;1"], ["0;1", "1", "0;0"], [[0, 1], [0, 1]]])
def test_indices_that_could_be_multi_hot_are_refused(labels):
    with pytest.raises(InputError, match="both classes, or flags"):
        match_labels(labels, "ab", True)
