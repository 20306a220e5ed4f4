"""The experiments that test the paper's claims, over seeds: the stage `evidence`.

A run that the paper's stage has too has the same name in both, and is fitted once.
"""

from workflow.evaluation import measures
from workflow.evaluation.measures import measures_of
from workflow.experiments.catalogue import SHORTCUT, Catalogue, Cell
from workflow.experiments.experiment import Experiment, Feed, Stage
from workflow.experiments.paper import count_sweep, layer_sweep, sentiment_bert, topic_bert
from workflow.experiments.runs import Run

CONTROL = "random_mixture"
CONTROLS = ("random", CONTROL, "causalconcept_released")
# The experiments with known factors, which count equally in the mean F1.
GROUND_TRUTH = ("shapes", "planted", "shortcut")
_EFFECTS = measures_of(measures.DECODER, measures.DROPPING, measures.ERASURE, measures.STABILITY)
_AGAINST_TRUTH = (
    *(Feed(name, measures_of(measures.TRUTH)) for name in ("ground_truth", "factors", "mean_f1")),
    Feed("erasure", _EFFECTS),
)


def _all_methods(catalogue: Catalogue, cells: list[Cell], many_seeds: bool = True) -> list[Run]:
    config = catalogue.config
    seeds = config.evidence.seeds if many_seeds else config.evidence.other_seeds
    return catalogue.grid(cells, [*config.methods, *config.evidence.methods], seeds)


def _main(catalogue: Catalogue) -> list[Run]:
    return _all_methods(catalogue, catalogue.table1_cells)


def _ablation(catalogue: Catalogue) -> list[Run]:
    methods = ["causalconcept", *catalogue.config.ablations, *CONTROLS]
    return catalogue.grid(topic_bert(catalogue), methods, catalogue.config.evidence.seeds)


def _masking(catalogue: Catalogue) -> list[Run]:
    evidence = catalogue.config.evidence
    methods = ["causalconcept", *evidence.maskings, *CONTROLS]
    return catalogue.grid(topic_bert(catalogue), methods, evidence.other_seeds)


def _released_pca(catalogue: Catalogue) -> list[Run]:
    evidence = catalogue.config.evidence
    methods = ["pca", *evidence.side_methods]
    return catalogue.grid(catalogue.table1_cells, methods, evidence.other_seeds)


def _human(catalogue: Catalogue) -> list[Run]:
    methods = ["conceptshap", "causalconcept", *CONTROLS]
    return catalogue.grid(sentiment_bert(catalogue), methods, catalogue.config.evidence.other_seeds)


def _layers(catalogue: Catalogue) -> list[Run]:
    # One control, as these are by far the slowest fits.
    return layer_sweep(catalogue, CONTROL, seeds=catalogue.config.evidence.other_seeds)


def _concept_count(catalogue: Catalogue) -> list[Run]:
    return count_sweep(catalogue, *CONTROLS, seeds=catalogue.config.evidence.other_seeds)


def _shapes(catalogue: Catalogue) -> list[Run]:
    return _all_methods(catalogue, catalogue.cells_of("shapes", "cnn"))


def _planted(catalogue: Catalogue) -> list[Run]:
    return _all_methods(catalogue, catalogue.cells_of("planted", "encoder"), many_seeds=False)


def _shortcut(catalogue: Catalogue) -> list[Run]:
    return _all_methods(catalogue, [(SHORTCUT, "encoder")])


def _edits(catalogue: Catalogue) -> list[Run]:
    names = [name for name in catalogue.config.evidence.edits if name in catalogue.datasets]
    return _all_methods(catalogue, [(name, "encoder") for name in names], many_seeds=False)


EVIDENCE = Stage(
    "evidence",
    (
        Experiment("main", _main, (Feed("seeds_table1", _EFFECTS), Feed("erasure", _EFFECTS))),
        Experiment("ablation", _ablation, (Feed("seeds_table3", _EFFECTS),)),
        Experiment("masking", _masking, (Feed("seeds_table3", _EFFECTS),)),
        Experiment("released_pca", _released_pca, (Feed("released_pca", _EFFECTS),)),
        Experiment(
            "human", _human, (Feed("seeds_table4", measures_of(measures.RATIONALES)),), "human"
        ),
        Experiment(
            "layers",
            _layers,
            (
                Feed("seeds_layers", _EFFECTS),
                Feed(
                    "seeds_layers",
                    measures_of(measures.COHERENCE),
                    lambda _, run: run.method == "causalconcept",
                ),
            ),
        ),
        Experiment("concept_count", _concept_count, (Feed("seeds_concept_count", _EFFECTS),)),
        Experiment("shapes", _shapes, (Feed("seeds_table5", _EFFECTS), *_AGAINST_TRUTH)),
        Experiment("planted", _planted, _AGAINST_TRUTH),
        Experiment(
            "shortcut",
            _shortcut,
            (
                Feed("shortcut", ("keywords",), lambda config, run: run.seed == config.seed),
                *_AGAINST_TRUTH,
            ),
        ),
        Experiment("edits", _edits, (Feed("edits", measures_of(measures.EDITS)),)),
    ),
    plan_record="plan_evidence",
    summaries=("claims", "targets", "overview", "evidence_cost"),
    unused_keys=("leaderboard", "socrat", "budgets"),
    with_intervals=True,
)
