"""The leaderboard, its tasks, and what each method's search chose."""

from statistics import mean

from workflow.leaderboard.plan import CONTROLS, DAS, LOOKUP, ORACLE
from workflow.leaderboard.results import (
    CLEAR_LEAD,
    KIND_LABELS,
    LEARNED,
    LOOKUP_SHARE,
    SOLVED,
    LeaderboardResults,
)
from workflow.report.intervals import Estimate
from workflow.report.table import Cell, Number, Remark, Table

_PUBLISHED = "From the published run: the same recipe, on another machine and its own classifiers."
_DETECTION = "Detection is the AUC of a factor's concept for the inputs that have the factor. "
_REMARKS = {
    DAS: "One direction for each factor, trained on the truth as the oracle is.",
    LOOKUP: "Its score, and the lead over it, are means over the text tasks alone.",
}


def leaderboard(results: LeaderboardResults) -> Table:
    default = results.config.leaderboard.default_method
    header = ["Method", "Causal score", "With its defaults"]
    header += [f"{results.label(default)}'s lead" if default in results.standings else "Lead"]
    header += map(KIND_LABELS.__getitem__, results.kinds())
    header += ["Detection"] * results.has_detection + ["Seconds"]
    rows = [_row(results, name, len(header)) for name in ranked(results)]
    weak = [results.task_label(task) for task in results.tasks if task not in results.counted]
    caption = (
        "The causal score is 1 if removing a method's concepts does to the classifier what "
        "removing the true factors does, and 0 if it does nothing or harm. It is the mean over "
        "the kinds of test task, with the layer and settings that "
        "each method's search chose on the development tasks. The oracle is given the truth on "
        "the fit's rows. The lead is that of the default method, with its defaults, paired by "
        "task and seed. Brackets are 95% intervals over seeds, each with new rows and a new "
        "classifier. Seconds are for one fit. "
        + _DETECTION * results.has_detection
        + f"Left out, as the table of tasks explains: {'; '.join(weak)}. " * bool(weak)
        + _comparability(results)
    )
    return Table("Leaderboard", results.caption(caption), header, rows)


def ranked(results: LeaderboardResults) -> list[str]:
    def place(name: str) -> tuple[bool, bool, float]:
        score = results.overall(results.scores(name), results.kinds(name))
        return name != ORACLE, bool(results.of(name).notes("failed")), -score[0] if score else 0

    return sorted(results.standings, key=place)


def _row(results: LeaderboardResults, name: str, columns: int) -> list[Cell]:
    rows, scores = results.of(name), results.scores(name)
    label: Cell = results.label(name)
    if name not in results.local:
        label = Remark(f"{label} (published)", _PUBLISHED)
    elif name in _REMARKS:
        label = Remark(results.label(name), _REMARKS[name])
    if crashes := rows.where(measure="failed"):
        failure = f"{crashes.key('note')}; see logs/score-{name}-{crashes.key('dataset')}.log."
        return [label, Number(failure, ""), *[Number(None, "")] * (columns - 2)]
    note = ""
    if reasons := rows.notes("causal_score"):
        note = f"{len(reasons)} of {len(scores)} fits had no result, and score 0: {reasons[0]}"
    kinds = results.kinds(name)
    score = results.overall(scores, kinds)
    detection = _plain(results.overall(results.scores(name, "detection"), kinds))
    return [
        label,
        _score(score and (score[0], max(0, score[1]), min(1, score[2])), note),
        _plain(results.overall(results.scores(name, "causal_score_default"), kinds)),
        _lead(results, name),
        *(_plain(results.overall(scores, (kind,))) for kind in results.kinds()),
        *[detection] * results.has_detection,
        Number(rows.mean("seconds"), ".1f"),
    ]


def _lead(results: LeaderboardResults, name: str) -> Cell:
    default = results.config.leaderboard.default_method
    if default not in results.standings or results.of(default).notes("failed") or name == default:
        return Number(None, "")
    differences = results.scores(default, "causal_score_default") - results.scores(name)
    return _score(results.overall(differences, results.kinds(name)), "", "+z.2f")


def _score(found: Estimate | None, note: str, form: str = ".2f") -> Number:
    return Number(found[0], form, interval=found[1:], note=note) if found else Number(None, "")


def _plain(found: Estimate | None) -> Number:
    return Number(found[0] if found else None, ".2f")


def _comparability(results: LeaderboardResults) -> str:
    if not results.oracles:
        return ""
    here, there = results.oracles
    shown = results.standings.keys() > results.local.keys()
    verdict = "are shown" if shown else "are not comparable, and are left out"
    return (
        f"Over all tasks the oracle has {here:.2f} here and {there:.2f} in the published run, "
        f"whose rows {verdict}. "
    )


def leaderboard_tasks(results: LeaderboardResults) -> Table:
    default = results.config.leaderboard.default_method
    others = [
        name for name in results.standings if name not in (ORACLE, DAS, LOOKUP, default, *CONTROLS)
    ]
    references = [name for name in (ORACLE, DAS, LOOKUP) if name in results.standings]
    rows: list[list[Cell]] = []
    for task in results.tasks:
        built = dict(results.values(f"task-{task}"))
        verdict: Cell = "yes" if task in results.counted else "no"
        if reason := built.pop("left_out", None):
            verdict = Remark("no", f"It was not built, as {reason}.")
        accuracies = (
            [seed[key] for seed in built.values() if seed.get(key) is not None]
            for key in ("accuracy", "factor_accuracy")
        )
        factors = [len(seed["causal"]) for seed in built.values()]
        chance, best = (
            max(names, key=lambda name, task=task: results.task_score(name, task) or 0, default="")  # type: ignore[misc]
            for names in ([name for name in CONTROLS if name in results.standings], others)
        )
        shown = (*references, chance, default, best)
        rows.append(
            [
                results.task_label(task),
                *(Number(mean(own) if own else None, ".1%") for own in accuracies),
                Number(mean(factors) if factors else None, ".1f"),
                *(Number(results.task_score(name, task), ".2f") for name in shown),
                results.label(best) if results.task_score(best, task) else "",
                verdict,
            ]
        )
    caption = (
        "Each test task's causal scores, as means over seeds. A task counts if the oracle is "
        f"{CLEAR_LEAD} above both random controls. The best of the other methods is chosen for "
        "each task by this very score, which favours it. "
    )
    if "context" in results.kinds():
        caption += (
            f"A context task also needs an accuracy of {LEARNED:.0%} on the texts with a factor, "
            f"{SOLVED} from the oracle, and at most {LOOKUP_SHARE} of that from the word list. "
        )
    header = [
        "Task",
        "Accuracy",
        "With a factor",
        "Causal factors",
        *map(results.label, references),
        "Better control",
    ]
    header += [
        results.plan["labels"].get(default, "Default"),
        "Best other",
        "Which",
        "Counts",
    ]
    return Table("The leaderboard's tasks", results.caption(caption), header, rows)


def leaderboard_search(results: LeaderboardResults) -> Table:
    rows: list[list[Cell]] = [
        [results.label(name), *(_choice(results, name, kind) for kind in results.kinds())]
        for name in ranked(results)
        if name in results.local
    ]
    caption = (
        "What each method's search chose for each kind of task, and in brackets its mean score on "
        "the development tasks, which the choice flatters. Each tried three settings, for text at "
        f"each of the layers {', '.join(map(str, results.config.leaderboard.layers))} that it "
        "can use."
    )
    header = ["Method", *map(KIND_LABELS.__getitem__, results.kinds())]
    return Table("The leaderboard's search", results.caption(caption), header, rows)


def _choice(results: LeaderboardResults, name: str, kind: str) -> str:
    fits = results.local[name]["fits"]
    seeds = [
        seed for task in fits if results.tasks.get(task) == kind for seed in fits[task].values()
    ]
    if not seeds:
        return ""
    chosen = seeds[0]["searched"]["trial"]
    words = [f"layer {chosen['layer']}"] * (chosen["layer"] != "last")
    words += (f"{key} {value}" for key, value in chosen["options"].items())
    words += [f"{chosen['n_concepts']} concepts"] * (
        chosen["n_concepts"] != results.config.n_concepts
    )
    scores = [
        fit["score"]
        for task in results.plan["development"]
        if task.split("_")[1] == kind
        for fit in results.values(f"search-{name}-{task}", {}).get("trials", [])
        if fit["trial"] == chosen
    ]
    return (", ".join(words) or "its defaults") + (f" ({mean(scores):.2f})" if scores else "")
