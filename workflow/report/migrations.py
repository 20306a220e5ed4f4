"""Bring the records of earlier releases into today's form as they are read."""

from workflow.config.fields import Json

_STEPS = {"measure": "evaluate", "examine": "evaluate"}

# Plans up to release a56d187 do not list each experiment's measures. These are in the order of
# that release's measures.csv, with those of the retired F1 experiments.
_DECODER = ["racc", "ace", "delta_acc", "ace_off_data", "concepts_left"]
_ERASED = ["erased_effect", "erased_flips", "erased_top_three", "largest_cosine"]
_ERASED += ["erased_effect_present", "erased_flips_present"]
_EFFECTS = [*_ERASED, *_DECODER[:-1], "racc_from_dropping", "concepts_left"]
_F1 = ["causal_found", "correlated_reported", "f1", "rank_correlation", "misranked", "f1_by_ice"]
_F1 += ["rank_correlation_by_ice", "correlated_reported_by_ice", "shortcut_found"]
_F1 += ["shortcut_on_top", "decoy_on_top", "accuracy_won_back", "shortcut_rank"]
_COHERENCE, _CI = ["c_uci", "c_npmi", "c_v", "c_w2v"], ["ci", "ci_other", "average_precision"]
_MEASURES = {
    "paper_tables": {
        **{name: ["accuracy", *_DECODER, "completeness", "seconds"] for name in ("main", "shapes")},
        **{name: [*_DECODER, "seconds", *_COHERENCE] for name in ("layers", "concept_count")},
        **dict.fromkeys(("human", "questionnaire"), _CI),
        "ablation": [*_DECODER, "seconds"],
    },
    "evidence": {
        **{name: [*_EFFECTS, "stability"] for name in ("main", "ablation", "masking")},
        **{name: [*_EFFECTS, "stability"] for name in ("released_pca", "concept_count")},
        **{name: [*_EFFECTS, *_F1, "stability"] for name in ("shapes", "planted", "shortcut")},
        "layers": [*_EFFECTS, "stability", *_COHERENCE],
        "human": _CI,
        "edits": ["edit_r2", "edit_precision", "edit_chance"],
    },
    "budgets": {name: [*_ERASED, *_DECODER] for name in ("steps", "causal_weight")},
}


def current_name(record: str) -> str:
    step, dash, rest = record.partition("-")
    return "samples-vae-vae" if record == "samples" else _STEPS.get(step, step) + dash + rest


def current_plan(stage: str, plan: Json) -> Json:
    """Return the values of a plan's record, with the keys that earlier releases lack."""
    lacking: Json = {"borrowed": [], "reads": {}, "studies": {}, "measures": _MEASURES.get(stage)}
    filled = lacking | plan
    marked = {name: study["runs"] for name, study in filled["studies"].items()}
    if stage == "paper_tables":
        filled["experiments"] = plan["experiments"] | marked
    return filled


def flat_values(values: Json) -> Json:
    """Return one run's values, some of which a record may keep under the key `measures`."""
    return values | values.get("measures", {})
