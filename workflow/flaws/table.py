"""The published tables, from each case's row."""

import pandas as pd

from workflow.flaws.planting import SOUND

RANKINGS = {
    "cues": "Cues",
    "gradient_norm": "Gradient norm",
    "leave_one_out": "Leave-one-out",
    "association": "Word-class association",
    "concepts": "Concepts",
}
REPAIRS = {
    "original": "None",
    "repair": "`repair`",
    "erasing": "Erasing its concepts",
    "leace": "LEACE",
    "retraining": "Retraining on clean data",
}
CUED_TARGET, CLEAN_TARGET = 0.03, 0.02


def tables(rows: pd.DataFrame) -> str:
    sound, planted = rows[rows["kind"] == SOUND], rows[rows["kind"] != SOUND]
    learned = planted[planted["learned"]]
    explained = pd.concat([learned, sound])
    verdicts = learned["verdict"].value_counts().items()
    pointed_to = learned["suspect_is_planted"].astype(bool).sum()
    misled = (learned["suspect"] != "").sum() - pointed_to
    notes = [
        f"Seeds {', '.join(map(str, rows['seed'].unique()))}; "
        "[the method](../../docs/methods.md#the-shortcut-benchmark).",
        f"{len(learned)} of {len(planted)} models learned their flaw, and only those are scored.",
        f"The decoy is among the first three cues in {(explained['decoy_rank'] <= 3).sum()} of "
        f"{len(explained)} models.",
        f"The report says to look first at the planted cue in {pointed_to} of {len(learned)} "
        f"flawed models, and at another in {misled}. It says so of some cue "
        f"in {(sound['suspect'] != '').sum()} of {len(sound)} models with no planted flaw.",
        f"`repair`'s own verdicts: {', '.join(f'{name} {count}' for name, count in verdicts)}.",
    ]
    parts = [
        " ".join(notes),
        "**The planted cue's rank**, without labels. By kind of flaw, how often it is first.",
        _ranks(learned).to_markdown(index=False, disable_numparse=True),
        "**Mean accuracy after a repair**, and the cases in which it is near the flawed model's "
        "accuracy on clean texts.",
        _repairs(learned).to_markdown(index=False, disable_numparse=True),
    ]
    return "\n\n".join(parts) + "\n"


def _ranks(cases: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, label in RANKINGS.items():
        ranks = cases[f"{name}_rank"]
        row = {"Ranking": label, "First": f"{(ranks == 1).mean():.0%}"}
        row["Top three"] = f"{(ranks <= 3).mean():.0%}"
        for kind, own in ranks.groupby(cases["kind"], sort=False):
            row[str(kind).capitalize()] = f"{(own == 1).sum()}/{len(own)}"
        rows.append(row)
    return pd.DataFrame(rows)


def _repairs(cases: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, label in REPAIRS.items():
        clean, cued = cases[f"{name}_clean"], cases[f"{name}_cued"]
        lost_clean, lost_cued = ((cases["original_clean"] - own).round(6) for own in (clean, cued))
        rows.append(
            {
                "Repair": label,
                "Clean texts": f"{clean.mean():.1%}",
                "With the cue": f"{cued.mean():.1%}",
                "Clean, within 2 points": f"{(lost_clean <= CLEAN_TARGET).sum()}/{len(cases)}",
                "With the cue, within 3": f"{(lost_cued <= CUED_TARGET).sum()}/{len(cases)}",
            }
        )
    return pd.DataFrame(rows)
