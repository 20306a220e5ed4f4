"""Filling the templates. Jinja escapes every value, and the script writes only text nodes."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalconcept.cue_results import Cue, Swap
from causalconcept.report import cue_views, views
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
    "fine_percent": "{:.1%}".format,
    "number": "{:,}".format,
    "cue_name": cue_views.cue_name,
    "cue_options": cue_views.cue_options,
    # A folder's whole path is long, and nothing that a shared page should give away.
    "model_name": lambda name: PurePath(name).name if PurePath(name).is_absolute() else name,
    "marked_edit": cue_views.marked_edit,
    "prediction": cue_views.prediction_name,
}
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def report(
    summary: dict[str, Any], cues: Sequence[Cue], note: str | None, texts: Sequence[Explanation]
) -> str:
    """`summary` is the content of concepts.json, and `note` says why there are no cues."""
    return _TEMPLATES.get_template("report.html.jinja").render(
        **summary,
        **_scale(summary["concepts"], summary["control"]),
        cues=cues,
        note=note,
        suspect=cue_views.most_suspect(cues),
        evidence=views.evidence(texts, len(summary["concepts"])),
        mistakes=views.mistakes(texts),
        rows=views.rows(texts),
    )


def probe_report(summary: dict[str, Any], cues: Sequence[Cue], swaps: Sequence[Swap]) -> str:
    """`summary` is the content of probe.json."""
    template = _TEMPLATES.get_template("probe.html.jinja")
    return template.render(summary, cues=cues, swaps=swaps, gate_verdict=cue_views.gate_verdict)


def repair_report(summary: dict[str, Any]) -> str:
    """`summary` is the content of repair.json, with `Cue`s as cues, and the model's `folder`."""
    suspect = cue_views.most_suspect(summary["cues"])
    return _TEMPLATES.get_template("repair.html.jinja").render(summary, suspect=suspect)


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
