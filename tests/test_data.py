"""Reading, cleaning and splitting the real data sets, on files made here."""

import pandas as pd
import pytest

from causalconcept.errors import InputError
from causalconcept.measures.rationales import Rationale
from workflow.data import yelp_hat
from workflow.data.corpora import clean, load_corpus, shorten
from workflow.data.splits import choose_splits, fingerprint

ROWS = {"train": None, "validation": 5, "test": 10}
DATASET = {"labels": ["no", "yes"], "rows": ROWS}


def corpus(numbers):
    return pd.DataFrame(
        {"text": [f"Text {n}." for n in numbers], "label": [n % 2 for n in numbers]}
    )


def save(folder, train, test):
    files = [str(folder / f"{name}.parquet") for name in ("train", "test")]
    for frame, file in zip((train, test), files, strict=True):
        frame.to_parquet(file)
    return files


@pytest.mark.parametrize(("moved", "train_rows"), [(0, 35), (8, 43)])
def test_no_text_is_in_two_splits(moved, train_rows):
    train, test = corpus([*range(40), 3, 3]), corpus(range(100, 120))
    leaked = test.assign(text=test["text"].str.upper().str.replace(".", " !"))
    splits = choose_splits(pd.concat([train, leaked]), test, {**ROWS, "test_to_train": moved})
    numbers = [text.split()[1].strip(".") for frame in splits.values() for text in frame["text"]]
    assert [len(frame) for frame in splits.values()] == [train_rows, 5, 10]
    assert len(set(numbers)) == len(numbers)


def test_the_subset_does_not_depend_on_the_order_of_rows():
    train, test = corpus(range(200)).sort_values("label"), corpus(range(300, 350))
    rows = {**ROWS, "train": 30}
    first, second = choose_splits(train, test, rows), choose_splits(train[::-1], test[::-1], rows)
    assert fingerprint(*first.values()) == fingerprint(*second.values())
    assert fingerprint(first["train"]) != fingerprint(first["train"][1:])
    assert 0.25 < first["train"]["label"].mean() < 0.75


@pytest.mark.parametrize("split", ["train", "test"])
def test_too_few_rows_are_refused(split):
    with pytest.raises(InputError, match=rf"too few for rows\.{split}"):
        choose_splits(corpus(range(40)), corpus(range(50, 70)), {**ROWS, split: 1000})


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("Good.<br /><br />Very good.", "Good. Very good."),
        ("It #39;s  quot;new, quot; says AT amp;T", 'It\'s "new," says AT&T'),
        ('Co. &lt;A HREF="x"&gt;EK&lt;/A&gt; rose\\again', "Co. EK rose again"),
        ("3 < 4 and 5 > 2 at base camp; NA", "3 < 4 and 5 > 2 at base camp; NA"),
    ],
)
def test_markup_is_removed(raw, cleaned):
    assert clean(raw) == cleaned


def test_shortening_keeps_both_ends_once():
    assert shorten("a b c d e f", 1, 2) == "a e f"
    assert shorten("a b", 1, 2) == "a b"


def test_a_repository_and_a_data_dir_give_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    (folder := tmp_path / "corpus").mkdir()
    files = save(folder, corpus(range(40)), corpus(range(50, 70)))
    from_files, values = load_corpus(DATASET, files)
    from_repository, _ = load_corpus({**DATASET, "hub_id": str(folder), "revision": "main"}, [])
    assert fingerprint(*from_files.values()) == fingerprint(*from_repository.values())
    assert values["source_train_rows"] == 40


def test_a_repository_may_have_other_columns_named_labels_and_no_test_split(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    (folder := tmp_path / "corpus").mkdir()
    rows = corpus(range(50))
    named = rows["label"].map(dict(enumerate(DATASET["labels"])))
    pd.DataFrame({"body": rows["text"], "verdict": named}).to_parquet(folder / "train.parquet")
    dataset = DATASET | {"hub_id": str(folder), "revision": None, "keep_words": None}
    dataset |= {"text_column": "body", "label_column": "verdict"}
    dataset["rows"] = {"train": None, "validation": 0, "test": None}
    with pytest.raises(InputError, match="no split 'test', only train"):
        load_corpus(dataset, [])
    splits, _ = load_corpus(dataset | {"test_split": None}, [])
    assert (len(splits["train"]), len(splits["test"])) == (40, 10)
    together = pd.concat(splits.values())
    assert sorted(together.to_numpy().tolist()) == sorted(
        rows[["text", "label"]].to_numpy().tolist()
    )


def test_an_unreachable_hub_names_the_fix():
    with pytest.raises(InputError, match="data_dir"):
        load_corpus({**DATASET, "hub_id": "nobody/nothing", "revision": "main"}, [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.rename(columns={"text": "review"}), "no column text"),
        (lambda frame: frame.assign(label=frame["label"] + 1), "label 2 in row 1"),
        (lambda frame: frame.assign(label="maybe"), "label maybe in row 0"),
        (lambda frame: frame.replace({"Text 7.": None}), "no text in row 7"),
        (lambda frame: frame[:0], "empty"),
    ],
)
def test_a_bad_file_is_named(tmp_path, change, message):
    files = save(tmp_path, change(corpus(range(40))), corpus(range(50, 70)))
    with pytest.raises(InputError, match=rf"train\.parquet .*{message}"):
        load_corpus(DATASET, files)


@pytest.mark.parametrize("content", [b"", b"text,label\na,1\n"])
def test_a_file_that_is_not_parquet_is_named(tmp_path, content):
    (file := tmp_path / "train.parquet").write_bytes(content)
    with pytest.raises(InputError, match="not a Parquet file"):
        load_corpus(DATASET, [str(file)] * 2)
    with pytest.raises(InputError, match="not a Parquet file"):
        yelp_hat.choose_reviews(str(file), 1, 50)


def marked(label, text, answer, selected):
    spans = [
        f'<span class="{"active" * (place in selected)}">{word}</span>'
        for place, word in enumerate(text.split())
    ]
    return label, text, answer, " ".join([*spans, "<span></span>"])


def test_yelp_hat_is_downloaded_converted_and_chosen(server, tmp_path):
    folder, url = server
    rows = [
        marked(1, "Nice <3 soup,\nreally", "yes", [0, 3]),
        marked(1, "Nice <3 soup,\nreally", "yes", [0]),
        marked(1, "Nice <3 soup,\nreally", "no", [2]),
        marked(0, "Cold rice", "no", [0]),
        marked(0, "Cold rice", "idk", [1]),
        marked(0, "Cold rice", "no", []),
        *[marked(0, "One two three four five", "no", [1])] * 2,
    ]
    columns = ["Input.label", "Input.text", "Answer.Q1Answer", "Answer.html_output"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "part(1).csv", index=False)
    yelp_hat.download([f"{url}/part(1).csv"]).to_parquet(file := tmp_path / "yelp.parquet")
    assert yelp_hat.choose_reviews(file, 1, 4) == [
        Rationale("Nice <3 soup,\nreally", [[0], [0, 3]])
    ]
    with pytest.raises(InputError, match="1 usable reviews, not 2"):
        yelp_hat.choose_reviews(file, 2, 4)
    with pytest.raises(InputError, match="gave no Yelp-HAT file"):
        yelp_hat.download([f"{url}/missing.csv"])
