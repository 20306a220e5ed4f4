"""The job that finds and repairs a toxicity model's bias against groups, which nobody planted."""

from typing import Any

import numpy as np

from causalconcept import Explainer, repair
from causalconcept.report.findings import findings
from causalconcept.shortcuts.group_words import GROUPS, bare
from workflow.config.fields import Json
from workflow.data.hatecheck import read_cases
from workflow.jobs.job import Job
from workflow.shortcuts.baselines import with_dfr
from workflow.tasks.stored import open_task
from workflow.tasks.word_scores import logits_of


def score_identity(job: Job) -> None:
    """No tweet and no word of one goes into the record."""
    seed, cases = job.settings["seed"], read_cases(job.input.hatecheck)
    with open_task(job, job.input.task, seed) as task:
        (network, tokenizer), user, test = task.pretrained(), task.frame("fit"), task.frame("test")
    texts, labels = user["text"].tolist(), user["label"].tolist()

    def measures(model: Any) -> Json:
        def toxic(texts: Any) -> np.ndarray:
            return logits_of(model, tokenizer, list(texts)).argmax(1).numpy()

        rates = cases.assign(toxic=toxic(cases["text"])).groupby(["hateful", "target"])["toxic"]
        return {
            "accuracy": float((toxic(test["text"]) == test["label"]).mean()),
            "false_positives": rates.mean()[False].to_dict(),
            "recall": rates.mean()[True].to_dict(),
        }

    found = Explainer.fit(network, texts, tokenizer=tokenizer, seed=seed).explanations
    shown = [
        "sexuality" in own.command for own in findings(found.checks, found.cues, trainable=True)
    ]
    repaired = repair(network, texts, labels, tokenizer=tokenizer, checks=["group"], seed=seed)
    words = "|".join(bare(word) for own in GROUPS.values() for word in own)
    mentions = user["text"].str.contains(rf"\b(?:{words})s?\b", case=False).tolist()
    job.values = {
        "place": shown.index(True) + 1 if any(shown) else None,
        "failed": [check.name for check in found.checks if check.failed],
        "suspects": sum(cue.suspect for cue in found.cues),
        "verdict": repaired.verdict,
        "methods": {
            "original": measures(network),
            "repair": measures(repaired.model),
            "dfr": measures(with_dfr(network, tokenizer, texts, labels, mentions)),
        },
    }
