"""The stages of the paper's study: each table and figure, and what it reads."""

from collections.abc import Iterator

from workflow.concepts.plan import Experiment, StageRuns
from workflow.concepts.runs import Run
from workflow.config.schema import Config
from workflow.evaluation import measures
from workflow.evaluation.measures import measures_of
from workflow.paper import experiments
from workflow.paper.config import PaperConfig
from workflow.stages import Output, PageSection, Reads, Stage, cost_table, figure, table

FITTED = measures_of(measures.DECODER, measures.FIT)
COHERENCE, CI = measures_of(measures.COHERENCE), measures_of(measures.RATIONALES)
RESAMPLED = measures_of(measures.RESAMPLING)
DESCRIBED = ("ice", "keywords")
ERASED = measures_of(measures.DECODER, measures.ERASURE)
EFFECTS = (*ERASED, *measures_of(measures.DROPPING, measures.STABILITY))
_GLOSSARY = (
    "RAcc is how often the concepts, decoded again, give the model's own prediction. ICE is how "
    "far the probabilities move when one concept's score is set to 0, and ACE is its mean over "
    "concepts. ΔAcc is how far RAcc moves then. All are measured through each method's decoder, "
    "so they do not show what the real model does without a concept. A resampled "
    "measure replaces the score by its value in another example, and not by 0."
)


def _on_topic_data(config: Config, run: Run) -> bool:
    return run.dataset == config.topic_data


def _on_topic_bert(config: Config, run: Run) -> bool:
    return _on_topic_data(config, run) and run.model == "bert"


def _in_table_2(config: Config, run: Run) -> bool:
    return _on_topic_bert(config, run) and run.method not in experiments.ONLY_IN_TABLE_1


def _has_shapley(config: Config, run: Run) -> bool:
    return config.methods[run.method].shapley


MAIN, ABLATION, SHAPES, LAYERS, COUNTS, HUMAN, ANSWERS = _WITH_ONE_SEED = (
    Experiment("main", experiments.main),
    Experiment("ablation", experiments.ablation),
    Experiment("shapes", experiments.shapes),
    Experiment("layers", experiments.layers),
    Experiment("concept_count", experiments.concept_count),
    Experiment("human", experiments.human, rationales="human"),
    Experiment("questionnaire", experiments.questionnaire, rationales="questionnaire"),
)
_METHODS = (
    table("paper.tables.table1", MAIN.reads("accuracy", *FITTED, *RESAMPLED)),
    table("paper.tables.table3", ABLATION.reads(*FITTED)),
    table(
        "paper.extra_tables.completeness",
        *(each.reads("racc", "completeness", where=_has_shapley) for each in (MAIN, SHAPES)),
    ),
)
_WORDS = (
    table("paper.tables.table2", MAIN.reads(*DESCRIBED, where=_in_table_2)),
    figure("paper.galleries.wordclouds", MAIN.reads(*DESCRIBED, where=_on_topic_bert)),
    # With ICE, as only evaluating the decoder shows whether it has collapsed.
    table("paper.tables.table4", HUMAN.reads("ice", *CI), ANSWERS.reads("ice", *CI)),
    table("paper.extra_tables.keywords", MAIN.reads(*DESCRIBED, where=_on_topic_data), folded=True),
)
_SHAPES = (
    table("paper.tables.table5", SHAPES.reads("accuracy", *FITTED)),
    figure("paper.galleries.patches", SHAPES.reads("ice", "patches")),
)
_SWEEPS = (
    figure("paper.sweeps.layers", LAYERS.reads(*FITTED, *COHERENCE), consults=("seeds_layers",)),
    figure("paper.galleries.wordclouds_layers", LAYERS.reads(*DESCRIBED)),
    figure(
        "paper.sweeps.concept_count",
        COUNTS.reads(*FITTED, *COHERENCE),
        consults=("seeds_concept_count",),
    ),
)
_RUN = (
    table("paper.tables.table6", MAIN.reads(), SHAPES.reads()),
    table("paper.extra_tables.classifiers", MAIN.reads("accuracy"), SHAPES.reads("accuracy")),
    table("paper.tables.table7", MAIN.reads("seconds", where=lambda _, run: run.model == "bert")),
    cost_table("cost", folded=False),
)
_ALL = (*_METHODS, *_WORDS, *_SHAPES, *_SWEEPS, *_RUN)
_ALONE = (*(f"table{number}" for number in range(1, 8)), "layers", "concept_count")
PAPER_TABLES = Stage(
    "paper_tables",
    PaperConfig,
    "workflow.paper.results.PaperResults",
    (
        PageSection(
            "methods",
            "The paper's tables",
            _METHODS,
            f"These have one seed, so small differences may be chance. {_GLOSSARY}",
        ),
        PageSection(
            "words",
            "Words",
            _WORDS,
            "The target questionnaire writes the paper's questionnaire as questionnaire.csv. To "
            "score people's answers in Table 4, run it again with --config answers=FILE.",
        ),
        PageSection("shapes", "Shapes", _SHAPES),
        PageSection("sweeps", "Layers and concept counts", _SWEEPS),
        PageSection("run", "The run", _RUN),
    ),
    experiments=_WITH_ONE_SEED,
    targets={
        **{name: [name] for name in _ALONE},
        "tables": [output.name for output in _ALL if not output.is_figure],
        "figures": [output.name for output in _ALL if output.is_figure],
    },
    further_files=("questionnaire.csv",),
)

_OVER_SEEDS = {
    "main": Experiment("main", experiments.main_seeds),
    "ablation": Experiment("ablation", experiments.ablation_seeds),
    "masking": Experiment("masking", experiments.masking_seeds),
    "released_pca": Experiment("released_pca", experiments.released_pca_seeds),
    "human": Experiment("human", experiments.human_seeds, rationales="human"),
    "layers": Experiment("layers", experiments.layers_seeds),
    "layer_steps": Experiment("layer_steps", experiments.layer_steps),
    "concept_count": Experiment("concept_count", experiments.concept_count_seeds),
    "shapes": Experiment("shapes", experiments.shapes_seeds),
}


def _seed_table(name: str, *of: str, also: tuple[Reads, ...] = (), needs: str = "") -> Output:
    reads = (_OVER_SEEDS[experiment].reads(*EFFECTS) for experiment in of)
    return table(f"paper.seed_tables.{name}", *reads, *also, folded=True, needs=needs)


def _known_concepts(stage: StageRuns) -> Iterator[str]:
    for name in (stage.config.sentiment_data, stage.config.topic_data):
        yield f"known_concepts-{name}"


def _part_of_evidence(name: str, heading: str, of: tuple[str, ...], *outputs: Output) -> Stage:
    """Return a stage that the target `evidence` includes, but that can run by itself."""
    outputs = (*outputs, cost_table(f"evidence_{name}_cost", needs=f"intervals_{name}"))
    return Stage(
        f"evidence_{name}",
        PaperConfig,
        "workflow.paper.results.EvidenceResults",
        (PageSection(f"seeds_{name}_section", heading, outputs),),
        keys=("evidence",),
        experiments=tuple(_OVER_SEEDS[experiment] for experiment in of),
        targets={target: [output.name for output in outputs] for target in ("evidence", "claims")},
        intervals=f"intervals_{name}",
        split_from="evidence",
    )


_TERMS = (
    "CausalConcept is the paper's method. ACE and ΔAcc say how far predictions move when a concept "
    "is removed, RAcc how well the concepts reproduce the model, and CI how important a word is."
)
_JUDGES = ("steps_claims", "leaderboard", "seeds_table5", "seeds_layers")
_CLAIMS = (
    figure("paper.claims_figure.claims_figure", consults=_JUDGES),
    table("paper.claims_table.claims", consults=_JUDGES, copy="claims.md", folded=True),
)
_SEEDS = (
    _seed_table("seeds_table1", "main", also=(_OVER_SEEDS["main"].reads(*RESAMPLED),)),
    _seed_table("seeds_table3", "ablation", "masking"),
    _seed_table("seeds_table4", also=(_OVER_SEEDS["human"].reads(*CI),)),
    _seed_table("known_concepts", also=(_known_concepts,), needs="known_concepts"),
    _seed_table("seeds_concept_count", "concept_count"),
    _seed_table("released_pca", "released_pca"),
    _seed_table("erasure", "main"),
    cost_table("evidence_cost"),
)
_OF_TEXTS = ("main", "ablation", "masking", "released_pca", "human", "concept_count")
_COHERENT = _OVER_SEEDS["layers"].reads(
    *COHERENCE, where=lambda _, run: run.method == "causalconcept"
)
EVIDENCE_STAGES = (
    Stage(
        "evidence",
        PaperConfig,
        "workflow.paper.results.EvidenceResults",
        (
            PageSection(
                "verdicts", "Which of the paper's claims hold", _CLAIMS, _TERMS, opens_page=True
            ),
            PageSection("seeds", "Seeds and controls", _SEEDS),
        ),
        keys=("evidence",),
        experiments=tuple(_OVER_SEEDS[name] for name in _OF_TEXTS),
        targets={
            target: [output.name for output in (*_CLAIMS, *_SEEDS)]
            for target in ("claims", "evidence_texts")
        },
        intervals="intervals",
    ),
    _part_of_evidence(
        "shapes",
        "Shapes over seeds",
        ("shapes",),
        _seed_table("seeds_table5", "shapes"),
        _seed_table("erasure_shapes", "shapes"),
    ),
    _part_of_evidence(
        "layers",
        "Layers over seeds",
        ("layers", "layer_steps"),
        _seed_table("seeds_layers", "layers", also=(_COHERENT,)),
        _seed_table("layer_steps", "layer_steps", needs="intervals_layers"),
    ),
)

STEPS = Experiment("steps", experiments.steps)
WEIGHTS = Experiment("causal_weight", experiments.causal_weight)
_BUDGETS = (
    figure("paper.budget_report.causal_weight", WEIGHTS.reads(*ERASED)),
    table("paper.budget_report.causal_weight_table", WEIGHTS.reads(*ERASED), folded=True),
    figure("paper.budget_report.steps", STEPS.reads(*ERASED)),
    table("paper.budget_report.steps_claims", STEPS.reads(*ERASED)),
    table("paper.budget_report.steps_table", STEPS.reads(*ERASED), folded=True),
    cost_table("budgets_cost"),
)
BUDGETS = Stage(
    "budgets",
    PaperConfig,
    "workflow.paper.results.BudgetResults",
    (PageSection("budgets", "What ACE owes to training", _BUDGETS),),
    keys=("budgets",),
    experiments=(STEPS, WEIGHTS),
    targets={
        each.name: [output.name for output in _BUDGETS if output.name.startswith(each.name)]
        for each in (STEPS, WEIGHTS)
    },
    in_all=False,
)
