"""Rendering the HTML templates. Jinja autoescapes, and the script writes only text nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalconcept.cue_results import Check, Cue
from causalconcept.report import commands, comparison_views, cue_views, findings, views
from causalconcept.results import Concept, Effect, Explanation

NOTEBOOK_TEXTS, CHANGED_TEXTS = 10, 500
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
    "surest_class": cue_views.surest_class,
    "by_mistakes": cue_views.by_mistakes,
    # A page may be shared, so it does not show local paths.
    "model_name": lambda name: PurePath(name).name if PurePath(name).is_absolute() else name,
    "measure_name": comparison_views.measure_name,
    "difference": comparison_views.difference,
    "marked_edit": cue_views.marked_edit,
    "prediction": cue_views.prediction_name,
}
_TEMPLATES.globals |= {"command": commands.command, "remedy": commands.remedy, "whole_page": True}
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def report(summary: dict[str, Any], audit: dict[str, Any], texts: Sequence[Explanation]) -> str:
    """Render the report of `explain`.

    Args:
        summary: The content of concepts.json.
        audit: The arguments of `console.audit_overview`.
        texts: The explanations.
    """
    return _TEMPLATES.get_template("report.html.jinja").render(
        **summary,
        **_opening(**audit),
        full=summary["control"] and _largest_effect(summary["concepts"], summary["control"]),
        evidence=views.evidence(texts, len(summary["concepts"])),
        mistakes=views.mistakes(texts),
        rows=views.rows(texts),
    )


def _opening(
    checks: Sequence[Check], cues: Sequence[Cue], notes: Sequence[str], trainable: bool
) -> dict[str, Any]:
    found = findings.findings(checks, cues, trainable)
    return {
        "checks": checks,
        "cues": cues,
        "found": found,
        "headline": findings.summary(checks, cues) if checks or cues else "Nothing was tried.",
        "remarks": findings.remarks(found, checks, notes, trainable),
    }


def probe_report(found: Mapping[str, Any], whole_page: bool) -> str:
    """Render the report of `probe`.

    Args:
        found: The fields of a `Probe`, with its `flip_rate` and `passed`.
        whole_page: If false, only its body, for a notebook.
    """
    trainable = found["queries"] is None
    failed = findings.findings(found["checks"], [], trainable)
    return _TEMPLATES.get_template("probe.html.jinja").render(
        found,
        trainable=trainable,
        failed=failed,
        remarks=findings.remarks(failed, [], [], trainable),
        gate_verdict=cue_views.gate_verdict,
        whole_page=whole_page,
    )


def repair_report(summary: dict[str, Any], whole_page: bool) -> str:
    """Render the report of `repair`.

    Args:
        summary: The content of repair.json, with objects for its cues and checks, and the model's
            `folder`.
        whole_page: If false, only its body, for a notebook.
    """
    named = (summary[key] for key in ("before", "relatives", "checks_before"))
    return _TEMPLATES.get_template("repair.html.jinja").render(
        summary, relative_lines=findings.relative_lines(*named), whole_page=whole_page
    )


def comparison(found: Mapping[str, Any], whole_page: bool) -> str:
    """Render the report of `compare`, with the newly wrong texts first.

    Args:
        found: The fields of a `Comparison`.
        whole_page: If false, only its sentences and tables, for a notebook.
    """
    shown = sorted(found["changed"], key=lambda text: text.before != text.label)[:CHANGED_TEXTS]
    template = _TEMPLATES.get_template(f"{'compare' if whole_page else 'comparison'}.html.jinja")
    return template.render(found, lines=comparison_views.headlines(found), shown=shown)


def notebook_concepts(concepts: Sequence[Concept], control: Effect, cautions: list[str]) -> str:
    """Render the table of concepts for a notebook.

    Args:
        concepts: The ranked concepts.
        control: The effect of a random direction.
        cautions: The warnings to show above it.
    """
    concept_dicts, control_dict = [asdict(concept) for concept in concepts], asdict(control)
    return _TEMPLATES.get_template("concepts.html.jinja").render(
        concepts=concept_dicts,
        control=control_dict,
        cautions=cautions,
        full=_largest_effect(concept_dicts, control_dict),
    )


def notebook_texts(audit: dict[str, Any], texts: Sequence[Explanation]) -> str:
    """Render the findings and the first explanations for a notebook.

    Args:
        audit: The arguments of `console.audit_overview`.
        texts: All the explanations.
    """
    rows = views.rows(texts[:NOTEBOOK_TEXTS])
    template = _TEMPLATES.get_template("texts.html.jinja")
    return template.render(_opening(**audit), rows=rows, total=len(texts))


def _largest_effect(concepts: list[dict[str, Any]], control: dict[str, float]) -> float:
    """Return the effect that a full-width bar stands for."""
    return max(1e-6, control["high"], *(concept["effect"]["high"] for concept in concepts))
