"""The tables in which SOCRAT is scored against links or words that people marked."""

import numpy as np

from workflow.evaluation.resampling import means, summary
from workflow.report.measures import Measures
from workflow.report.results import number
from workflow.report.table import Cell, Number, Table
from workflow.socrat.plan import TRANSLATORS
from workflow.socrat.results import BASELINES, SocratResults
from workflow.socrat.vae_note import with_vae_note

_SCORED = (
    "The error rate (AER) links each output token to its heaviest input, and edge F1 to every "
    "input with at least half that weight. Only output tokens that match the reference are scored."
)
_WORD_BASELINES = {"socrat": "SOCRAT", "lime": "LIME"}


def perturbations(rows: Measures) -> int | None:
    """Return their number in a group of the speller's rows. A baseline has none."""
    return None if rows.key("method") in BASELINES else int(rows.key("experiment").split("_")[1])


def socrat_g2p(results: SocratResults) -> Table:
    rows: list[list[Cell]] = [
        [
            results.method(group),
            Number(perturbations(group), "d"),
            number(group, "distinct", ".1f"),
            *(number(group, measure, ".3f") for measure in ("aer", "edge_f1")),
        ]
        for group in results.spelling.groups("method", "experiment")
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
            results.model(model := group.key("model")),
            Number(results.found("align", model)["texts"], "d"),
            number(group, "scored_share", ".0%"),
            results.method(group),
            *(number(group, measure, ".2f") for measure in ("aer", "edge_f1")),
        ]
        for group in results.measures.where(experiment="translation").groups("model", "method")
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
    aligned = results.measures.where(experiment="translation", model=TRANSLATORS[0])
    biased = results.measures.where(experiment="bias", model="biased_translator")
    for dataset, measured in (("hansards", aligned), ("tatoeba", biased)):
        for group in (own for own in measured.groups("method") if own.values("distinct")):
            row: list[Cell] = [results.data(dataset), results.perturber(group)]
            row += [number(group, "distinct", ".1f"), number(group, "mean_distance", ".0%")]
            found = with_vae_note(results, group, number(group, "heaviest", ".0%"))
            rows.append([*row, number(group, "aer", ".2f"), found])
    caption = (
        f"Each was asked for {count} perturbations of a sentence. Strayed is their edit distance "
        f"as a share of its tokens. AER is that of {results.model(TRANSLATORS[0])}, and the last "
        "column is how often the planted word is heaviest. The VAE was trained on "
        f"{results.data('tatoeba')} alone, and cannot write a word that it does not know."
    )
    header = ["Sentences", "Perturbations", "Distinct", "Strayed", "AER", "Bias found"]
    caption = results.about(caption, "hansards", "tatoeba")
    return Table("Three ways to perturb", caption, header, rows, grouped=1)


def table4_baselines(results: SocratResults) -> Table:
    def mean(values: np.ndarray, format: str) -> Number:
        value, low, high = summary(means(values, results.socrat.resamples)) or [np.nan] * 3
        return Number(value, format, interval=(low, high))

    precisions, rows = results.review_precisions(), []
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
