"""The examples in the docs, run as they stand, with a tiny model in the hub model's place."""

import re
import shlex

import pandas as pd
import pytest
import yaml

import causalconcept
from causalconcept import socrat
from causalconcept.cli.arguments import build_parser
from causalconcept.cli.main import main
from tests.tiny_models import TEXTS
from workflow import ROOT
from workflow.benchmark import load_config
from workflow.concepts.catalogue import Catalogue

HUB_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture
def blocks(tmp_path, monkeypatch, model_folder):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": TEXTS[:40]}).to_csv("reviews.csv", index=False)

    def read(page, language):
        text = (ROOT / page).read_text(encoding="utf-8").replace(HUB_MODEL, str(model_folder))
        return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)

    return read


@pytest.mark.slow
def test_the_python_examples_run(blocks, tmp_path):
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert (tmp_path / "why/report.html").is_file()
    assert names["one"].words == ["The", "soup", "was", "superb."]
    assert names["explainer"].explanations[0].prediction in ("bad", "good")


def test_socrats_examples_run(blocks, tmp_path):
    names = {}
    for block in blocks("docs/socrat.md", "python"):
        exec(block, names)
    assert names["graph"].weights.argmax(0).tolist() == [5, 4, 3, 2, 1, 0]
    assert (tmp_path / "why/explanation.json").is_file()


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_the_commands_run(blocks, tmp_path, page):
    for line in re.findall(r"^causalconcept (.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        assert main(shlex.split(line, comments=True)) == 0
    assert (tmp_path / "why/report.html").is_file()


def test_every_option_and_public_name_is_in_the_reference():
    (commands,) = build_parser()._subparsers._group_actions
    helps = "".join(command.format_help() for command in commands.choices.values())
    documented = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"--[a-z-]+", helps)) - set(re.findall(r"--[a-z-]+", documented)) == {
        "--help"
    }
    reference = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    for name in causalconcept.__all__:
        assert getattr(causalconcept, name).__name__ == name and f"`{name}`" in reference
    black_boxes = (ROOT / "docs/socrat.md").read_text(encoding="utf-8")
    for name in socrat.__all__:
        assert getattr(socrat, name).__name__ == name and re.search(f"[`.]{name}", black_boxes)


def test_the_config_for_a_new_classifier_and_data_set_adds_their_cells(blocks):
    _, example = blocks("docs/extending.md", "yaml")
    cells = Catalogue(load_config("cpu", yaml.safe_load(example))).table1_cells
    assert len(cells) == 12 and ("tickets", "roberta") in cells


def anchors(page):
    """The ids of an HTML page, or those that GitHub gives a Markdown page's headings."""
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".html":
        return re.findall(r'\bid="([^"]+)"', text)
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_an_anchor_that_exist(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_files_that_the_docs_name_are_there():
    folders = [ROOT / name for name in ("causalconcept", "workflow", "tests")]
    files = [file.as_posix() for folder in folders for file in folder.rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert len(named) > 40
    assert not [name for name in named if not any(file.endswith(f"/{name}") for file in files)]
