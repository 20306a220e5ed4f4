"""The measures of readability, on reports whose faults are known, and the stage."""

import pandas as pd
import pytest
import torch

from tests.helpers import results_of
from tests.running import snakemake
from workflow import ROOT
from workflow.data.toxicity import download, read_tweets
from workflow.readability.reports import Report, Shown
from workflow.readability.scoring import is_distinct, is_named, is_own, is_right, matches
from workflow.readability.tables import readability
from workflow.tasks.flaws import FLAWS

TEXTS = ["a good film", "a bad film", "good fun!!", "bad and dull"]
GOOD, BAD = Shown(["good"], 1, {0: [1], 2: [0]}), Shown(["bad", "dull"], 0, {1: [1], 3: [0, 2]})


def outputs(texts):
    margins = torch.tensor([text.count("good") - text.count("bad") for text in texts]).float()
    return torch.stack([-margins, margins], 1).softmax(1)


def test_a_concept_that_repeats_most_keywords_is_not_distinct():
    repeat = Shown(["dull", "bad", "slow"], 0, {})
    report = Report([GOOD, BAD, repeat])
    assert [is_distinct(own, report) for own in report.concepts] == [True, False, False]


def test_a_name_must_say_where_the_concept_is_present():
    assert is_named(GOOD, TEXTS) and is_named(Shown(["!!"], 1, {2: [1]}), TEXTS)
    assert not is_named(Shown(["good"], 1, {2: [1]}), TEXTS)
    assert not is_named(Shown(["fun"], 1, {1: [1], 2: [1], 3: [0]}), TEXTS)
    assert not is_named(Shown([], 1, {2: [1]}), TEXTS)


def test_deleting_a_concepts_words_must_lower_its_class():
    assert is_right(GOOD, TEXTS, outputs) and is_right(BAD, TEXTS, outputs)
    assert not is_right(Shown(["good"], 0, GOOD.marked), TEXTS, outputs)
    assert not is_right(Shown(["film"], 0, {0: [2]}), TEXTS, outputs)


def test_a_match_needs_the_same_class_and_mostly_the_same_words():
    assert matches(Report([GOOD, BAD]), Report([BAD, GOOD])) == (1, 1)
    assert matches(Report([GOOD, BAD]), Report([GOOD]))[0] == pytest.approx(2 / 3)
    for other in (Shown(["good"], 0, GOOD.marked), Shown(["good"], 1, {0: [2], 2: [1]})):
        assert matches(Report([GOOD]), Report([other]))[0] == 0


def test_a_concept_is_a_flaws_own_if_most_of_its_name_is_the_flaw():
    tag, texts = FLAWS["test"]["tag"], ["war (archive)", "oil (Reuters)", "a (AP) match"]
    assert is_own(Shown(["(archive)"], 0, {0: [1]}), tag, texts)
    assert not is_own(Shown([")"], 0, {0: [1], 1: [1], 2: [1]}), tag, texts)
    assert not is_own(Shown(["archive", "iraq", "war"], 0, {0: [1]}), tag, texts)
    assert not is_own(Shown([], 0, {0: [1]}), tag, texts)


def test_the_tweets_lose_their_personal_details(server, tmp_path):
    folder, url = server
    tweets = ["@ann see https://t.co/x", "call 555-123-4567", "call 555.123.4568", "fine"]
    pd.DataFrame({"class": [0, 1, 1, 2], "tweet": tweets}).to_csv(folder / "tweets.csv")
    download([f"{url}/tweets.csv"]).to_parquet(file := tmp_path / "tweets.parquet")
    labels = read_tweets(file).set_index("text")["label"].to_dict()
    assert labels == {"@user see http": 1, "call 000": 1, "fine": 0}


@pytest.mark.slow
def test_the_stage_tells_the_planted_topics_from_random_words(tmp_path):
    snakemake(tmp_path, "readability", "--config", "scale=smoke")
    table = pd.read_csv(tmp_path / "results/smoke/tables/readability.csv").set_index("Method")
    assert (table.loc["Knockout", ["Distinct", "Named", "Right", "Stable over halves"]] == 1).all()
    assert table["Stable over halves"]["Random words"] < 0.5


def test_the_docs_give_the_published_figures():
    table = readability(results_of(ROOT / "results/published/cpu", "readability"))
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    for row in table.rows:
        assert f"| {' | '.join(str(row[index]) for index in (0, 1, 2, 3, 4, 6, 10, 11))} |" in page
