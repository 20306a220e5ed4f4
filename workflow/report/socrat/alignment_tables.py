"""The tables in which SOCRAT is scored against links or words that people marked."""

import numpy as np

from workflow.evaluation.resampling import means, summary
from workflow.experiments.socrat_jobs import PERTURBERS, TRANSLATORS, WORD_BASELINES
from workflow.report.socrat.results import METHODS, SocratResults, estimate
from workflow.report.socrat.vae_note import with_vae_note
from workflow.report.table import Cell, Number, Table

_SCORED = (
    "The error rate (AER) links each output token to its heaviest input, and edge F1 to every "
    "input with at least half that weight. Only output tokens that match the reference are scored."
)
_WORD_BASELINES = {"socrat": "SOCRAT", "lime": "LIME"}


def socrat_g2p(results: SocratResults) -> Table:
    rows: list[list[Cell]] = [
        [
            METHODS[method],
            Number(count, "d"),
            Number(scores.get("distinct"), ".1f"),
            estimate(scores["aer"], ".3f"),
            estimate(scores["edge_f1"], ".3f"),
        ]
        for method, count, scores in results.alignments("speller")
    ]
    caption = f"Letters to phonemes, with the {results.model('speller')}. {_SCORED}"
    if found := results.found("align", "speller"):
        caption += (
            f" That is {found['scored_share']:.0%} of them, in {found['texts']} held-out words of "
            f"{results.data('nettalk')}. The 95% intervals resample the words and "
            f"{results.socrat.repetitions} repetitions."
        )
    header = ["Method", "Perturbations", "Distinct", "AER", "Edge F1"]
    return Table("Letters to phonemes", results.about(caption, "nettalk"), header, rows, grouped=1)


def socrat_hansards(results: SocratResults) -> Table:
    rows: list[list[Cell]] = [
        [
            results.model(model),
            Number(results.found("align", model)["texts"], "d"),
            Number(results.found("align", model)["scored_share"], ".0%"),
            METHODS[method],
            estimate(scores["aer"]),
            estimate(scores["edge_f1"]),
        ]
        for model in TRANSLATORS
        for method, _, scores in results.alignments(model)
    ]
    data = results.socrat.data.hansards
    caption = (
        f"Against the gold links of {results.data('hansards')}, on sentences of "
        f"{data.min_tokens} to {data.max_tokens} tokens, with "
        f"{results.socrat.perturbations} perturbations. {_SCORED} They are the easier ones, and "
        "each translator has its own. The 95% intervals resample the sentences."
    )
    header = ["Translator", "Sentences", "Output words scored", "Method", "AER", "Edge F1"]
    caption = results.about(caption, "hansards", "tatoeba")
    return Table("English to French", caption, header, rows, grouped=3)


def socrat_perturbers(results: SocratResults) -> Table:
    count, rows = results.socrat.perturbations, []
    aligned, biased = (
        results.found("align", TRANSLATORS[0]),
        results.found("bias", "biased_translator"),
    )
    studies = (
        ("hansards", {name: aligned[name][str(count)] for name in PERTURBERS if name in aligned}),
        ("tatoeba", {name: biased[name] for name in PERTURBERS if name in biased}),
    )
    for dataset, by_name in studies:
        for name, scores in by_name.items():
            spread = [Number(scores["distinct"], ".1f"), Number(scores["mean_distance"], ".0%")]
            row: list[Cell] = [results.data(dataset), METHODS[name].partition(", ")[2], *spread]
            found = estimate(scores.get("heaviest"), ".0%")
            if (dataset, name) == ("tatoeba", "vae"):
                found = with_vae_note(results, found)
            rows.append([*row, estimate(scores.get("aer")), found])
    caption = (
        f"Each was asked for {count} perturbations of a sentence. Strayed is their edit distance "
        f"as a share of its tokens. AER is that of {results.model(TRANSLATORS[0])}, and the last "
        "column is how often the planted word is heaviest. The VAE was trained on "
        f"{results.data('tatoeba')} alone, and cannot write a word that it does not know."
    )
    header = ["Sentences", "Perturbations", "Distinct", "Strayed", "AER", "Bias found"]
    caption = results.about(caption, "hansards", "tatoeba")
    return Table("Three ways to perturb", caption, header, rows, grouped=1)


def review_precisions(results: SocratResults) -> dict[str, list[float] | str]:
    """For each method, its average precision on each review, or why it failed."""
    runs = results.runs("short_reviews") if results.found("words", "lime") else []
    concepts = {run["method"]: run.get("precisions") or f"failed: {run['failed']}" for run in runs}
    return concepts | {
        name: results.found("words", name)["precisions"] for name in WORD_BASELINES if runs
    }


def table4_baselines(results: SocratResults) -> Table:
    def mean(values: np.ndarray, format: str) -> Number:
        return estimate(summary(means(values, results.socrat.resamples)), format)

    precisions, rows = review_precisions(results), []
    caption = f"It was not built, because {results.plan['no_rationales']}."
    if precisions:
        found, lime = results.found("words", "lime"), np.array(precisions["lime"])
        for name, values in (precisions | {"": found["chance"]}).items():
            label = {"": "Every word lit", **_WORD_BASELINES}.get(
                name
            ) or results.config.method_label(name)
            cells: list[Cell] = (
                [Number(values, ""), ""]
                if isinstance(values, str)
                else [
                    mean(np.array(values), ".2f"),
                    "" if name == "lime" else mean(np.array(values) - lime, "+.2f"),
                ]
            )
            rows.append([label, *cells])
        caption = (
            f"Every method on the {len(lime)} shortest of Table 4's reviews, of up to "
            f"{found['longest']} words. SOCRAT and LIME see only BERT's probability of its "
            f"prediction, with {results.socrat.words.queries} queries for each review. The 95% "
            "intervals resample the reviews, and the differences are paired."
        )
    header = ["Method", "Average precision", "Less LIME's"]
    return Table("Table 4 with black-box baselines", results.caption(caption), header, rows)
