"""The stages `paper_tables`, `evidence` and `budgets`: each table and figure, and what it reads."""

from workflow.concepts.plan import Experiment
from workflow.concepts.runs import Run
from workflow.config.schema import Config
from workflow.evaluation import measures
from workflow.evaluation.measures import measures_of
from workflow.paper import experiments
from workflow.paper.config import PaperConfig
from workflow.stages import Output, PageSection, Reads, Stage, cost_table, figure, table

FITTED = measures_of(measures.DECODER, measures.FIT)
COHERENCE, CI = measures_of(measures.COHERENCE), measures_of(measures.RATIONALES)
DESCRIBED = ("ice", "keywords")
ERASED = measures_of(measures.DECODER, measures.ERASURE)
EFFECTS = (*ERASED, *measures_of(measures.DROPPING, measures.STABILITY))
_GLOSSARY = (
    "RAcc is how often the concepts, decoded again, give the model's own prediction. ICE is how "
    "far the probabilities move when one concept's score is set to 0, and ACE is its mean over "
    "concepts. ΔAcc is how far RAcc moves then. All are measured through each method's decoder, "
    "so they do not show what the real model does without a concept."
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
    table("paper.tables.table1", MAIN.reads("accuracy", *FITTED)),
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
    figure("paper.sweeps.layers", LAYERS.reads(*FITTED, *COHERENCE)),
    figure("paper.galleries.wordclouds_layers", LAYERS.reads(*DESCRIBED)),
    figure("paper.sweeps.concept_count", COUNTS.reads(*FITTED, *COHERENCE)),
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
    "concept_count": Experiment("concept_count", experiments.concept_count_seeds),
    "shapes": Experiment("shapes", experiments.shapes_seeds),
}


def _seed_table(name: str, *of: str, also: tuple[Reads, ...] = ()) -> Output:
    reads = (_OVER_SEEDS[experiment].reads(*EFFECTS) for experiment in of)
    return table(f"paper.seed_tables.{name}", *reads, *also, folded=True)


_COHERENT = _OVER_SEEDS["layers"].reads(
    *COHERENCE, where=lambda _, run: run.method == "causalconcept"
)
_CLAIMS = table(
    "paper.claims_table.claims", consults=("steps_claims", "leaderboard"), copy="claims.md"
)
_SEEDS = (
    _seed_table("seeds_table1", "main"),
    _seed_table("seeds_table3", "ablation", "masking"),
    _seed_table("seeds_table4", also=(_OVER_SEEDS["human"].reads(*CI),)),
    _seed_table("seeds_table5", "shapes"),
    _seed_table("seeds_layers", "layers", also=(_COHERENT,)),
    _seed_table("seeds_concept_count", "concept_count"),
    _seed_table("released_pca", "released_pca"),
    _seed_table("erasure", "main", "shapes"),
    cost_table("evidence_cost"),
)
EVIDENCE = Stage(
    "evidence",
    PaperConfig,
    "workflow.paper.results.EvidenceResults",
    (
        PageSection("verdicts", "Which claims hold", (_CLAIMS,), _GLOSSARY),
        PageSection("seeds", "Seeds and controls", _SEEDS),
    ),
    keys=("evidence",),
    experiments=tuple(_OVER_SEEDS.values()),
    targets={"claims": [output.name for output in (_CLAIMS, *_SEEDS)]},
    with_intervals=True,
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
