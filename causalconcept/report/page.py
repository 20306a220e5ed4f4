"""Filling the templates. Jinja escapes every value, and the script writes only text nodes."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalconcept.report import views
from causalconcept.results import Concept, Effect, Explanation

NOTEBOOK_TEXTS = 10
_TEMPLATES = Environment(
    loader=PackageLoader("causalconcept.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "effect": "{:.3f}".format,
    "percent": "{:.0%}".format,
    "number": "{:,}".format,
}
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def report(summary: dict[str, Any], texts: Sequence[Explanation]) -> str:
    """`summary` is the content of concepts.json."""
    return _TEMPLATES.get_template("report.html.jinja").render(
        **summary,
        **_scale(summary["concepts"], summary["control"]),
        evidence=views.evidence(texts, len(summary["concepts"])),
        mistakes=views.mistakes(texts),
        rows=views.rows(texts),
    )


def notebook_concepts(concepts: Sequence[Concept], control: Effect, cautions: list[str]) -> str:
    plain, level = [asdict(concept) for concept in concepts], asdict(control)
    return _TEMPLATES.get_template("concepts.html.jinja").render(
        concepts=plain, control=level, cautions=cautions, **_scale(plain, level)
    )


def notebook_texts(texts: Sequence[Explanation]) -> str:
    rows = views.rows(texts[:NOTEBOOK_TEXTS])
    return _TEMPLATES.get_template("texts.html.jinja").render(rows=rows, total=len(texts))


def _scale(concepts: list[dict[str, Any]], control: dict[str, float]) -> dict[str, float]:
    """The effect that fills a bar."""
    return {
        "full": max(1e-6, control["high"], *(concept["effect"]["high"] for concept in concepts))
    }
