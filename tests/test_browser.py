"""The report in a real browser. These need Chromium on the PATH."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from causalconcept import probe, repair
from causalconcept.shortcuts import finetuning
from tests.tiny_models import LABELS, TEXTS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM or os.getenv("FULL_TESTS")), reason="no Chromium"),
]
HOSTILE = "superb </script><img src=x onerror=alert(1)> <!-- &amp; {{7*7}} 很好吃 " + "x" * 300
COPIES = 42


@pytest.fixture(scope="module")
def found(explainer):
    """Over 10,000 rows, of which one is a mistake."""
    few = explainer.explain([*TEXTS, "superb " + HOSTILE[7:64]], [*LABELS, "negative"])
    few._items = [*few._items[:-1] * COPIES, few[-1]]
    return few


@pytest.fixture(scope="module")
def browser():
    flags = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=flags)


def opened(browser, report):
    page, events = browser.new_page(offline=True, viewport={"width": 360, "height": 700}), []
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", lambda dialog: events.append(dialog))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))
    page.goto(report.as_uri())
    return page, events


def test_a_large_report_lists_mistakes_first_and_filters(browser, found, tmp_path):
    page, events = opened(browser, found.write(tmp_path))

    def count():
        return int(page.inner_text("#count").split()[0].replace(",", ""))

    assert (count(), page.locator("#rows li").count()) == (len(TEXTS) * COPIES + 1, 50)
    assert "should be negative" in page.locator("#rows li").first.inner_text()
    page.click("#more")
    assert page.locator("#rows li").count() == 100
    page.click("#concept-1 button")
    with_concept = [one for one in found if 1 in [concept.id for concept in one.concepts]]
    assert count() == len(with_concept) < len(found)
    assert page.locator("#rows .shown").first.inner_text() in found.concepts[1].keywords
    page.select_option("#concept", "")
    page.select_option("#class", "negative")
    page.fill("#search", "AWFUL")
    assert count() == sum(one.prediction == "negative" and "awful" in one.text for one in found) > 0
    page.check("#wrong")
    assert (count(), events) == (0, [])


def test_markup_stays_text_and_a_narrow_screen_does_not_scroll(browser, explainer, tmp_path):
    texts = [HOSTILE[:60], HOSTILE[49:72], "fine " + HOSTILE[-300:]]
    page, events = opened(browser, explainer.explain(texts).write(tmp_path))
    shown = page.locator("#rows .text").all_inner_texts()
    assert [one[: len(text)].strip() for one, text in zip(shown, texts, strict=True)] == [
        text.strip() for text in texts
    ]
    assert (page.locator("img").count(), events) == (0, [])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("command", [probe, repair])
def test_a_cue_stays_text_and_the_advice_is_on_the_first_screen(
    browser, model_folder, command, tmp_path, monkeypatch
):
    monkeypatch.setattr(finetuning, "STEPS", 2)
    cue = "<img src=x>{{7*7}}"
    texts = [f"{cue} {text}" for text in TEXTS[:20]] + TEXTS[20:60]
    page, events = opened(browser, command(model_folder, texts, cues=[cue]).write(tmp_path))
    assert page.locator("td .cue-text").first.inner_text() == cue
    assert (page.locator("img").count(), events) == (0, [])
    advice = page.locator(".next").bounding_box()
    assert advice["y"] + advice["height"] < 700
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert str(model_folder) not in page.inner_text("header")
