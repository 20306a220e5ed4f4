"""Rendering the HTML templates. Jinja autoescapes, and the script writes only text nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalconcept.cue_results import Cue, Swap
from causalconcept.report import comparison_views, cue_views, views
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
    "cue_options": cue_views.cue_options,
    # A page may be shared, so it does not show local paths.
    "model_name": lambda name: PurePath(name).name if PurePath(name).is_absolute() else name,
    "measure_name": comparison_views.measure_name,
    "difference": comparison_views.difference,
    "marked_edit": cue_views.marked_edit,
    "prediction": cue_views.prediction_name,
}
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def report(
    summary: dict[str, Any], cues: Sequence[Cue], note: str | None, texts: Sequence[Explanation]
) -> str:
    """Render the report of `explain`.

    Args:
        summary: The content of concepts.json.
        cues: The ranked cues.
        note: Why there are no cues, or None.
        texts: The explanations.
    """
    return _TEMPLATES.get_template("report.html.jinja").render(
        **summary,
        full=_largest_effect(summary["concepts"], summary["control"]),
        cues=cues,
        note=note,
        suspect=cue_views.most_suspect(cues),
        evidence=views.evidence(texts, len(summary["concepts"])),
        mistakes=views.mistakes(texts),
        rows=views.rows(texts),
    )


def probe_report(summary: dict[str, Any], cues: Sequence[Cue], swaps: Sequence[Swap]) -> str:
    """Render the report of `probe`.

    Args:
        summary: The content of probe.json.
        cues: The tested cues.
        swaps: The tested swaps.
    """
    template = _TEMPLATES.get_template("probe.html.jinja")
    return template.render(summary, cues=cues, swaps=swaps, gate_verdict=cue_views.gate_verdict)


def repair_report(summary: dict[str, Any]) -> str:
    """Render the report of `repair`.

    Args:
        summary: The content of repair.json, with `Cue` objects for its cues, and the model's
            `folder`.
    """
    suspect = cue_views.most_suspect(summary["cues"])
    return _TEMPLATES.get_template("repair.html.jinja").render(summary, suspect=suspect)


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


def notebook_texts(texts: Sequence[Explanation]) -> str:
    """Render the first explanations for a notebook.

    Args:
        texts: All the explanations.
    """
    rows = views.rows(texts[:NOTEBOOK_TEXTS])
    return _TEMPLATES.get_template("texts.html.jinja").render(rows=rows, total=len(texts))


def _largest_effect(concepts: list[dict[str, Any]], control: dict[str, float]) -> float:
    """Return the effect that a full-width bar stands for."""
    return max(1e-6, control["high"], *(concept["effect"]["high"] for concept in concepts))
