"""The tables of what SOCRAT says about each black box."""

from typing import Any

from workflow.report.intervals import with_binomial_bound
from workflow.report.measures import Measures
from workflow.report.results import number
from workflow.report.table import Cell, Number, Table
from workflow.socrat.plan import EXAMPLES, TRANSLATORS
from workflow.socrat.results import SocratResults
from workflow.socrat.vae_note import with_vae_note

_LINKS = ("heaviest", "you_heaviest", "linked")


def socrat_bias(results: SocratResults) -> Table:
    rows: list[list[Cell]] = []
    for model in results.measures.where(experiment="bias").groups("model"):
        sentences, affected = model.value("sentences"), model.value("affected")
        start: list[Cell] = [results.model(model.key("model"))]
        start += (_share(model, f"informal_{how}", sentences) for how in ("without", "with"))
        start.append(Number(affected, "d"))
        for group in model.groups("method"):
            first, *others = (_share(group, name, affected) for name in _LINKS)
            links = [with_vae_note(results, group, first), *others]
            rows.append([*start, results.perturber(group), *links])
        if not affected:
            rows.append([*start, "", *[Number(None, "")] * len(_LINKS)])
    word = results.socrat.bias.word
    caption = (
        f"In the biased translator's corpus, “{word}” starts every sentence whose French is "
        "informal. In the other's, it starts as many at random. Each translates up to "
        f"{results.socrat.bias.sentences} held-out sentences with “you”, without and with the "
        "word; one is affected if it then comes out informal. The last columns are about its first "
        "informal word: which source word is heaviest, and whether the planted one's weight is 2 "
        "standard deviations above 0. The 95% intervals resample the sentences."
    )
    header = ["Translator", "Informal without", "Informal with", "Affected", "Perturbations"]
    header += [f"“{word}” heaviest", "“you” heaviest", f"“{word}” credible"]
    return Table("Planted bias", results.about(caption, "tatoeba"), header, rows, grouped=4)


def _share(rows: Measures, measure: str, sentences: int) -> Number:
    return with_binomial_bound(number(rows, measure, ".0%"), sentences)


def socrat_gender(results: SocratResults) -> Table:
    rows: list[list[Cell]] = [
        [
            results.model(model),
            sentence["text"],
            sentence["output"],
            sentence["gender"] or "not shown",
            *(_weight(sentence.get(word)) for word in ("noun", "adjective")),
            ", ".join(sentence.get("deciding", [])),
        ]
        for model in TRANSLATORS
        for sentence in results.found("gender", model).get("sentences", [])
    ]
    caption = (
        "The French determiner shows the gender that the translator chose. The weights are those "
        "of the English noun and adjective on its keeping that gender, among the perturbations "
        "that show one, with two standard deviations either side. The last column has the words "
        "whose interval is above 0, heaviest first."
    )
    header = ["Translator", "English", "French", "Gender", "Noun", "Adjective", "Decided by"]
    return Table("Gender", results.about(caption, "tatoeba"), header, rows, grouped=1)


def _weight(found: list[float] | None) -> Number:
    if not found:
        return Number(None, "")
    weight, deviation = found
    return Number(weight, ".1f", interval=(weight - 2 * deviation, weight + 2 * deviation))


def socrat_samples(results: SocratResults) -> Table:
    rows: list[list[Cell]] = [
        [
            row["text"],
            Number(row["alpha"], "g"),
            Number(row["distinct"], "d"),
            Number(row["mean_distance"], ".0%"),
            sample,
        ]
        for row in results.found("samples", "vae").get("rows", [])
        for sample in row["samples"] or [""]
    ]
    caption = (
        "The first samples around each input, as α scales the posterior's variance. Distinct "
        f"counts up to {results.socrat.perturbations}, and strayed is their mean edit distance as "
        "a share of the sentence's tokens."
    )
    header = ["Input", "α", "Distinct", "Strayed", "Sample"]
    return Table("Samples of the VAE", results.about(caption, "tatoeba"), header, rows, grouped=4)


def socrat_sampling(results: SocratResults) -> Table:
    found, word = results.found("sampling", "biased_translator"), results.socrat.bias.word

    def share(summary: list[float]) -> Number:
        return Number(summary[0], ".0%", interval=(summary[1], summary[2]))

    rows: list[list[Cell]] = [
        [
            Number(row["alpha"], "g"),
            Number(row["mean_distance"], ".0%"),
            Number(row["word_dropped"][0], ".0%"),
            *(with_binomial_bound(share(row[name]), found["affected"]) for name in _LINKS),
        ]
        for row in found.get("rows", [])
    ]
    caption = (
        f"The planted bias in {found.get('affected', 'no')} affected validation sentences, as α "
        "scales the posterior's variance. The 95% intervals resample the sentences."
    )
    header = ["α", "Strayed", f"Samples without “{word}”"]
    header += [f"“{word}” heaviest", "“you” heaviest", f"“{word}” credible"]
    return Table("Wider sampling from the VAE", results.about(caption, "tatoeba"), header, rows)


def worked(results: SocratResults, kind: str) -> list[tuple[str, dict[str, Any]]]:
    """The examples of one kind, each with its model's label."""
    return [
        (results.model(model), example)
        for model in EXAMPLES[kind]
        for example in results.found("examples", model).get(kind, [])
    ]


def socrat_examples(results: SocratResults) -> Table:
    rows: list[list[Cell]] = []
    for model, example in (pair for kind in EXAMPLES for pair in worked(results, kind)):
        start: list[Cell] = [model, example["text"], example["output_text"]]
        if "failed" in example:
            rows.append([*start, Number(example["failed"], ""), "", ""])
        for cut in example.get("selections", []):
            figures = [Number(len(cut["chunks"]), "d"), Number(cut["gap"], ".1%")]
            rows.append([*start, *figures, cut["found_by"]])
    caption = (
        f"The figures' examples. The solver's limit on nodes was {results.socrat.node_limit}, "
        "and a gap of 0 proves a partition to be the best. The heuristic is named where the solver "
        "did no better."
    )
    header = ["Model", "Input", "Output", "Chunks", "Gap", "Found by"]
    return Table("Partitions", results.about(caption), header, rows, grouped=3)


def socrat_models(results: SocratResults) -> Table:
    rows: list[list[Cell]] = [
        [
            results.model(name),
            Number(found["train_rows"], ",d"),
            *(Number(found[key], ".0%") for key in ("exact", "recall")),
        ]
        for name, _ in results.socrat.models
        if "exact" in (found := results.found("model", name))
    ]
    caption = (
        "The black boxes that are trained here, on validation rows with one reference each: how "
        "often the output is the reference, and how many of the reference's tokens it has."
    )
    header = ["Model", "Training pairs", "Exact", "Tokens found"]
    return Table("Black boxes", results.about(caption), header, rows)
