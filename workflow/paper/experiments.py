"""The runs of the paper's experiments: with one seed, over seeds, and at other budgets.

A run that several experiments have is fitted once.
"""

from collections.abc import Iterator

from workflow.concepts.catalogue import Catalogue, Cell, confounded_name
from workflow.concepts.runs import Run
from workflow.config.methods import FitBudget
from workflow.paper.config import Effort, PaperConfig
from workflow.sources import class_fields

Paper = Catalogue[PaperConfig]
# The paper leaves these out of Tables 2 and 5.
ONLY_IN_TABLE_1 = ("beta_tcvae", "kmeans", "pca")
PAPER_BASELINES = (*ONLY_IN_TABLE_1, "conceptshap")
PAPER_TEXT_MODELS = ("transformer", "bert", "t5")
CONTROL = "random_mixture"
RANDOM = ("random", CONTROL)
CONTROLS = (*RANDOM, "causalconcept_released")
# The methods whose λ_c is varied.
WEIGHTED = ("causalconcept", "random")


def main(catalogue: Paper) -> list[Run]:
    return catalogue.grid(catalogue.table1_cells, catalogue.config.methods)


def ablation(catalogue: Paper) -> list[Run]:
    return catalogue.grid(catalogue.topic_bert, [*catalogue.config.ablations, "causalconcept"])


def shapes(catalogue: Paper) -> list[Run]:
    config = catalogue.config
    cells = [(confounded_name("shapes", p_cor), "cnn") for p_cor in config.p_cor]
    return catalogue.grid(cells, [name for name in config.methods if name not in ONLY_IN_TABLE_1])


def layers(catalogue: Paper, *controls: str, seeds: int = 1) -> list[Run]:
    cells, methods = catalogue.layer_cell, ["causalconcept", *controls]
    chosen = sorted(catalogue.config.layers)
    return [run for layer in chosen for run in catalogue.grid(cells, methods, seeds, layer=layer)]


def concept_count(catalogue: Paper) -> list[Run]:
    counts, cells = sorted(catalogue.config.concept_counts), catalogue.topic_bert
    return [run for count in counts for run in catalogue.grid(cells, ["causalconcept"], 1, count)]


def human(catalogue: Paper) -> list[Run]:
    return catalogue.grid(catalogue.sentiment_bert, [*catalogue.config.methods, "random"])


def questionnaire(catalogue: Paper) -> list[Run]:
    cells = catalogue.topic_bert if catalogue.answers else []
    return catalogue.grid(cells, catalogue.config.methods)


def main_seeds(catalogue: Paper) -> list[Run]:
    config = catalogue.config
    methods = [*config.methods, *config.evidence.methods]
    return _over_seeds(catalogue, catalogue.table1_cells, methods, [*config.methods, *RANDOM])


def ablation_seeds(catalogue: Paper) -> list[Run]:
    judged = ["causalconcept", *catalogue.config.ablations]
    return _over_seeds(catalogue, catalogue.topic_bert, [*judged, *CONTROLS], [*judged, *RANDOM])


def masking_seeds(catalogue: Paper) -> list[Run]:
    judged = ["causalconcept", *catalogue.config.evidence.maskings]
    return _over_seeds(catalogue, catalogue.topic_bert, [*judged, *CONTROLS], [*judged, *RANDOM])


def released_pca_seeds(catalogue: Paper) -> list[Run]:
    evidence = catalogue.config.evidence
    methods = ["pca", *evidence.side_methods]
    return catalogue.grid(catalogue.table1_cells, methods, evidence.other_seeds)


def human_seeds(catalogue: Paper) -> list[Run]:
    judged = ["conceptshap", "causalconcept"]
    return _over_seeds(catalogue, catalogue.sentiment_bert, [*judged, *CONTROLS], judged)


def layers_seeds(catalogue: Paper) -> list[Run]:
    # One control, as these are by far the slowest fits.
    return layers(catalogue, CONTROL, seeds=catalogue.config.evidence.other_seeds)


def layer_steps(catalogue: Paper) -> list[Run]:
    """The layer plot's two highest layers, which cost least, trained several times as long."""
    evidence, runs = catalogue.config.evidence, []
    highest, factor = sorted(catalogue.config.layers)[-2:], evidence.longer_layer_fits
    for run in layers(catalogue, seeds=evidence.other_seeds):
        if run.layer in highest:
            steps, epochs = run.budget.steps, run.budget.epochs
            longer = {"steps": steps and steps * factor, "epochs": epochs * factor}
            changes = {"name": f"{run.name}-longer", "budget": run.budget.model_copy(update=longer)}
            runs.append(run.model_copy(update=changes))
    return runs


def concept_count_seeds(catalogue: Paper) -> list[Run]:
    cells, methods = catalogue.topic_bert, ["causalconcept", *CONTROLS]
    return [
        run
        for count in sorted(catalogue.config.concept_counts)
        for run in _over_seeds(catalogue, cells, methods, ["causalconcept"], count)
    ]


def shapes_seeds(catalogue: Paper) -> list[Run]:
    config, in_table_5 = catalogue.config, shapes(catalogue)
    methods = [*config.methods, *config.evidence.methods]
    return [
        run
        for name in catalogue.shapes
        for judged in [[run.method for run in in_table_5 if run.dataset == name]]
        for run in _over_seeds(catalogue, [(name, "cnn")], methods, judged)
    ]


def steps(catalogue: Paper) -> list[Run]:
    settings = catalogue.config.budgets
    return [
        run
        for effort in sorted(settings.steps, key=lambda effort: effort.steps)
        for method in settings.methods
        if method not in effort.without
        for run in _at_budget(catalogue, method, f"s{effort.steps}", effort)
    ]


def causal_weight(catalogue: Paper) -> list[Run]:
    sweep = catalogue.config.budgets.causal_weight
    return [
        run
        for method in WEIGHTED
        for weight in sorted(sweep.weights)
        for run in _at_budget(catalogue, method, f"w{weight:g}", sweep, causality=weight)
    ]


def _over_seeds(
    catalogue: Paper,
    cells: list[Cell],
    methods: list[str],
    judged: list[str],
    n_concepts: int | None = None,
) -> list[Run]:
    """The methods in `judged` are behind a verdict, and get more seeds than the others."""
    evidence = catalogue.config.evidence
    return [
        run
        for cell in cells
        for method in methods
        for seeds in [evidence.seeds if method in judged else evidence.other_seeds]
        for run in catalogue.grid([cell], [method], seeds, n_concepts)
    ]


def _at_budget(
    catalogue: Paper, method: str, suffix: str, effort: Effort, **options: float
) -> Iterator[Run]:
    """Table 1's runs of a method for BERT on the topic data, renamed and with another budget."""
    settings, name = catalogue.config.budgets, f"{method}_{suffix}"
    changes = effort.model_dump(include={"steps", "learning_rate"})
    changes |= settings.model_dump(include={"batch_size", "engine"})
    for run in catalogue.grid(catalogue.topic_bert, [method], effort.seeds):
        if "hidden_units" in (class_fields(run.class_path) or ()):
            options["hidden_units"] = settings.hidden_units
        yield run.model_copy(
            update={
                "name": run.name.replace(f"-{method}-n", f"-{name}-n"),
                "method": name,
                "base_method": method,
                "options": run.options | options,
                "budget": FitBudget(**run.budget.dump() | changes),
            }
        )
