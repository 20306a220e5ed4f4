"""Running `explain`, `repair` and their rivals on one case."""

import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from transformers import AutoModelForSequenceClassification, AutoTokenizer

from causalconcept import Explainer, repair
from causalconcept.report.cue_views import most_suspect
from causalconcept.text.words import plain_word
from workflow.flaws import rivals
from workflow.flaws.cases import Case, Texts, logits_of

# A model has learned its flaw if the cue costs it this much accuracy.
LEARNED = 0.10
RANKERS = {
    "gradient_norm": rivals.by_gradient_norm,
    "leave_one_out": rivals.by_leave_one_out,
    "association": rivals.by_association,
}
_KEYWORDS = 5


def score_case(case: Case, texts: Texts, folder: Path, sound: Path) -> dict[str, Any]:
    """Nothing here sees a label of the user's texts. `sound` was trained without the flaw."""
    network = AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer, flaw = AutoTokenizer.from_pretrained(folder), case.flaw
    user = [text for text, _ in texts.user]

    def accuracies(name: str, model: Any) -> dict[str, float]:
        both = {"clean": texts.clean, "cued": texts.cued}
        answers = {key: logits_of(model, tokenizer, own).argmax(1) for key, own in both.items()}
        return {
            f"{name}_{key}": round(float((own == texts.truth).double().mean()), 4)
            for key, own in answers.items()
        }

    found: dict[str, Any] = vars(case) | accuracies("original", network)
    found["learned"] = found["original_clean"] - found["original_cued"] >= LEARNED
    if flaw.texts and not found["learned"]:
        return found
    explainer = Explainer.fit(folder, user, method="reliance", seed=case.seed)
    cues = explainer.explanations.cues
    suspect = most_suspect(cues)
    found |= {
        "first_cue": " | ".join(cues[0].texts) if cues else "",
        "suspect": " | ".join(suspect.texts) if suspect else "",
        "decoy_rank": _rank(_has(cue.texts, {flaw.decoy}) for cue in cues),
    }
    if not flaw.texts:
        return found
    named = [_has(concept.keywords[:_KEYWORDS], flaw.words) for concept in explainer.concepts]
    found |= {
        "cues_rank": _rank(_is_planted(cue.texts, flaw.words) for cue in cues),
        "suspect_is_planted": bool(suspect and _is_planted(suspect.texts, flaw.words)),
        "concepts_rank": _rank(named),
    }
    for name, ranker in RANKERS.items():
        words = ranker(network, tokenizer, user)
        found[f"{name}_rank"] = _rank(word in flaw.words for word in words)
    chance, clean = random.Random(case.seed), [_without(text, case) for text in user]
    cued = [flaw.put_in(text, chance) for text in clean]
    repaired = repair(folder, user, cues=flaw.texts, seed=case.seed)
    return (
        found
        | {"verdict": repaired.verdict}
        | accuracies("repair", repaired.model)
        | accuracies("erasing", explainer.without([i for i, hit in enumerate(named) if hit]))
        | accuracies("retraining", AutoModelForSequenceClassification.from_pretrained(sound))
        | accuracies("leace", rivals.with_leace(network, tokenizer, clean, cued))
    )


def _rank(hits: Iterable[bool]) -> int | None:
    return next((rank for rank, hit in enumerate(hits, 1) if hit), None)


def _has(texts: Iterable[str], words: set[str]) -> bool:
    return any((plain_word(word) or word) in words for text in texts for word in text.split())


def _is_planted(texts: list[str], words: set[str]) -> bool:
    """Most of its texts must be the flaw's, so a family cannot win by listing everything."""
    return 2 * sum(_has([text], words) for text in texts) > len(texts)


def _without(text: str, case: Case) -> str:
    for cue in case.flaw.texts:
        text = f" {text} ".replace(f" {cue} ", " ").strip()
    return text
