"""The leaderboard, its tasks, and what each method's search chose."""

from functools import partial
from statistics import mean

from workflow.experiments.leaderboard_jobs import CONTROLS, EDITS, KINDS, ORACLE
from workflow.leaderboard.search import choose
from workflow.report.leaderboard.intervals import Estimate
from workflow.report.leaderboard.results import CLEAR_LEAD, LeaderboardResults, Standing
from workflow.report.table import Cell, Number, Remark, Table

_PUBLISHED = "From the published run: the same recipe, on another machine and its own classifiers."
_MODALITIES = {"Text": ("planted", "shortcut"), "Images": ("shapes",)}


def leaderboard(results: LeaderboardResults) -> Table:
    default = results.standings.get(results.default)
    header = ["Method", "Causal score", "With its defaults"]
    header += [f"{default.label}'s lead" if default else "Lead", "Shapes", "Planted text"]
    header += ["Shortcuts", results.task_label(EDITS), "Seconds"]
    rows = [_row(results, name, len(header)) for name in ranked(results)]
    weak = [task for task, kind in results.plan["tasks"].items() if not results.beats_chance(task)]
    caption = (
        "The causal score is 1 if removing a method's concepts does to the classifier what "
        "removing the true factors does, and 0 if it does nothing or harm. It is the mean over "
        "shapes, planted text and shortcuts on the test tasks, with the layer and settings that "
        "each method's search chose on the development tasks. The oracle is given the truth on "
        "the fit's rows. The lead is that of the default method, with its defaults, paired by "
        "task and seed. Brackets are 95% intervals over seeds, each with new rows and a new "
        "classifier. Seconds are for one fit. "
        + _not_counted(results, weak)
        + _comparability(results)
    )
    return Table("Leaderboard", results.caption(caption), header, rows)


def ranked(results: LeaderboardResults) -> list[str]:
    def place(name: str) -> tuple[bool, bool, float]:
        standing = results.standings[name]
        score = results.overall(standing.scores)
        return name != ORACLE, bool(standing.crash), -score[0] if score else 0

    return sorted(results.standings, key=place)


def _row(results: LeaderboardResults, name: str, columns: int) -> list[Cell]:
    standing = results.standings[name]
    label: Cell = standing.label
    if standing.published:
        label = Remark(f"{standing.label} (published)", _PUBLISHED)
    if standing.crash:
        task, reason = standing.crash
        failure = Number(f"{reason}; see logs/score-{name}-{task}.log.", "")
        return [label, failure, *[Number(None, "")] * (columns - 2)]
    fits = [fit for _, fit in standing.each_fit("searched")]
    reasons = [fit["no_result"] for fit in fits if "no_result" in fit]
    note = f"{len(reasons)} of {len(fits)} fits had no result, and score 0: " * bool(reasons)
    seconds = [fit["seconds"] for fit in fits if "seconds" in fit]
    score = results.overall(standing.scores)
    return [
        label,
        _score(
            score and (score[0], max(0, score[1]), min(1, score[2])), note + "".join(reasons[:1])
        ),
        _plain(results.overall(partial(standing.scores, settings="default"))),
        _lead(results, name, standing),
        *(_plain(results.overall(standing.scores, kind)) for kind in KINDS),
        Number(results.task_score(name, EDITS), ".2f"),
        Number(mean(seconds) if seconds else None, ".1f"),
    ]


def _lead(results: LeaderboardResults, name: str, standing: Standing) -> Cell:
    default = results.standings.get(results.default)
    if not default or default.crash or name == results.default:
        return Number(None, "")

    def differences(task: str) -> dict[str, float]:
        ours, theirs = default.scores(task, "default"), standing.scores(task)
        return {seed: ours[seed] - theirs[seed] for seed in ours if seed in theirs}

    return _score(results.overall(differences), "", "+z.2f")


def _score(found: Estimate | None, note: str, form: str = ".2f") -> Number:
    return Number(found[0], form, interval=found[1:], note=note) if found else Number(None, "")


def _plain(found: Estimate | None) -> Number:
    return Number(found[0] if found else None, ".2f")


def _not_counted(results: LeaderboardResults, weak: list[str]) -> str:
    sentences = ""
    if left_out := [results.task_label(task) for task in weak if task != EDITS]:
        sentences += (
            f"Left out, as the oracle does not clearly beat chance: {'; '.join(left_out)}. "
        )
    if EDITS in weak:
        sentences += (
            f"In the column “{results.task_label(EDITS)}”, which is not in the mean, the oracle "
            "does not clearly beat chance, so it ranks nothing. "
        )
    return sentences


def _comparability(results: LeaderboardResults) -> str:
    if not results.oracles:
        return ""
    here, there = results.oracles
    shown = any(standing.published for standing in results.standings.values())
    verdict = "are shown" if shown else "are not comparable, and are left out"
    return (
        f"Over all tasks the oracle has {here:.2f} here and {there:.2f} in the published run, "
        f"whose rows {verdict}. "
    )


def leaderboard_tasks(results: LeaderboardResults) -> Table:
    others = [
        name for name in results.standings if name not in (ORACLE, results.default, *CONTROLS)
    ]
    rows: list[list[Cell]] = []
    for task in results.plan["tasks"]:
        built = dict(results.values(f"task-{task}"))
        counts = "yes" if results.beats_chance(task) else "no"
        verdict: Cell = "apart" if task == EDITS else counts
        if reason := built.pop("left_out", None):
            verdict = Remark("no", f"It was not built, as {reason}.")
        accuracies = [seed["accuracy"] for seed in built.values() if "accuracy" in seed]
        factors = [len(seed["causal"]) for seed in built.values()]
        chance, best = (
            max(names, key=lambda name, task=task: results.task_score(name, task) or 0, default="")  # type: ignore[misc]
            for names in ([name for name in CONTROLS if name in results.standings], others)
        )
        shown = (ORACLE, chance, results.default, best)
        rows.append(
            [
                results.task_label(task),
                Number(mean(accuracies) if accuracies else None, ".1%"),
                Number(mean(factors) if factors else None, ".1f"),
                *(Number(results.task_score(name, task), ".2f") for name in shown),
                results.standings[best].label if results.task_score(best, task) else "",
                verdict,
            ]
        )
    caption = (
        "Each test task's causal scores, as means over seeds. A task counts if the oracle is "
        f"{CLEAR_LEAD} above both random controls. The best of the other methods is chosen for "
        "each task by this very score, which favours it. "
    )
    if EDITS in results.plan["tasks"] and not results.plan["generated_edits"]:
        caption += "The edits are CEBaB's, by crowd workers (Abraham et al., 2022). "
    header = ["Task", "Accuracy", "Causal factors", "Oracle", "Better control"]
    header += [
        results.plan["labels"].get(results.default, "Default"),
        "Best other",
        "Which",
        "Counts",
    ]
    return Table("The leaderboard's tasks", results.caption(caption), header, rows)


def leaderboard_search(results: LeaderboardResults) -> Table:
    rows: list[list[Cell]] = []
    for name in (name for name in ranked(results) if name in results.local):
        row: list[Cell] = [results.local[name].label]
        for kinds in _MODALITIES.values():
            tasks = [task for task in results.plan["development"] if task.split("_")[1] in kinds]
            row += _choice(results, [results.values(f"search-{name}-{task}") for task in tasks])
        rows.append(row)
    caption = (
        "What each method's search chose, and its mean score on the development tasks, which the "
        "choice flatters. Each tried three settings, for text at each of the layers "
        f"{', '.join(map(str, results.config.leaderboard.layers))}."
    )
    header = [
        "Method",
        *(title for name in _MODALITIES for title in (name, f"Score on {name.lower()}")),
    ]
    return Table("The leaderboard's search", results.caption(caption), header, rows)


def _choice(results: LeaderboardResults, searches: list[dict]) -> list[Cell]:
    if not (chosen := choose(searches)):
        return ["", Number(None, "")]
    fits = [
        fit for search in searches for fit in search.get("trials", []) if fit["trial"] == chosen
    ]
    words = [f"layer {chosen['layer']}"] * (chosen["layer"] != "last")
    words += (f"{key} {value}" for key, value in chosen["options"].items())
    words += [f"{chosen['n_concepts']} concepts"] * (
        chosen["n_concepts"] != results.config.n_concepts
    )
    return [", ".join(words) or "its defaults", Number(mean(fit["score"] for fit in fits), ".2f")]
