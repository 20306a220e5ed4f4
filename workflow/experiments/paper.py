"""The paper's own experiments, with one seed: the stage `paper_tables`."""

from workflow.config.schema import Config
from workflow.evaluation.measures import COHERENCE, DECODER, FIT, RATIONALES, measures_of
from workflow.experiments.catalogue import Catalogue, Cell, confounded_name
from workflow.experiments.experiment import Experiment, Feed, Stage
from workflow.experiments.runs import Run

# The paper leaves these out of Tables 2 and 5.
ONLY_IN_TABLE_1 = ("beta_tcvae", "kmeans", "pca")
PAPER_BASELINES = (*ONLY_IN_TABLE_1, "conceptshap")
PAPER_TEXT_MODELS = ("transformer", "bert", "t5")
_FITTED = measures_of(DECODER, FIT)
_DESCRIBED = ("ice", "keywords")
_SWEPT = (*_FITTED, *measures_of(COHERENCE))


def topic_bert(catalogue: Catalogue) -> list[Cell]:
    return [(catalogue.config.topic_data, "bert")]


def sentiment_bert(catalogue: Catalogue) -> list[Cell]:
    """Return the cell that explains the marked reviews, if those can be had."""
    return [] if catalogue.missing_rationales else [(catalogue.config.sentiment_data, "bert")]


def _main(catalogue: Catalogue) -> list[Run]:
    return catalogue.grid(catalogue.table1_cells, catalogue.config.methods)


def _ablation(catalogue: Catalogue) -> list[Run]:
    return catalogue.grid(topic_bert(catalogue), [*catalogue.config.ablations, "causalconcept"])


def _shapes(catalogue: Catalogue) -> list[Run]:
    config = catalogue.config
    cells = [(confounded_name("shapes", p_cor), "cnn") for p_cor in config.p_cor]
    return catalogue.grid(cells, [name for name in config.methods if name not in ONLY_IN_TABLE_1])


def layer_sweep(catalogue: Catalogue, *controls: str, seeds: int = 1) -> list[Run]:
    cells, methods = topic_bert(catalogue), ["causalconcept", *controls]
    layers = sorted(catalogue.config.layers)
    return [run for layer in layers for run in catalogue.grid(cells, methods, seeds, layer=layer)]


def count_sweep(catalogue: Catalogue, *controls: str, seeds: int = 1) -> list[Run]:
    cells, methods = topic_bert(catalogue), ["causalconcept", *controls]
    counts = sorted(catalogue.config.concept_counts)
    return [run for count in counts for run in catalogue.grid(cells, methods, seeds, count)]


def marked_reviews(catalogue: Catalogue) -> list[Run]:
    return catalogue.grid(sentiment_bert(catalogue), catalogue.config.methods)


def _questionnaire(catalogue: Catalogue) -> list[Run]:
    cells = topic_bert(catalogue) if catalogue.answers else []
    return catalogue.grid(cells, catalogue.config.methods)


def _on_topic_data(config: Config, run: Run) -> bool:
    return run.dataset == config.topic_data


def _on_topic_bert(config: Config, run: Run) -> bool:
    return _on_topic_data(config, run) and run.model == "bert"


def _in_table_2(config: Config, run: Run) -> bool:
    return _on_topic_bert(config, run) and run.method not in ONLY_IN_TABLE_1


_OF_EVERY_CLASSIFIER = (
    Feed("table6"),
    Feed("classifiers", ("accuracy",)),
    Feed(
        "completeness",
        ("racc", "completeness"),
        lambda config, run: config.methods[run.method].shapley,
    ),
)
# With ICE, as only evaluating the decoder shows whether it has collapsed.
_TABLE_4 = (Feed("table4", ("ice", *measures_of(RATIONALES))),)

PAPER_TABLES = Stage(
    "paper_tables",
    (
        Experiment(
            "main",
            _main,
            (
                Feed("table1", ("accuracy", *_FITTED)),
                Feed("table2", _DESCRIBED, _in_table_2),
                Feed("table7", ("seconds",), lambda _, run: run.model == "bert"),
                Feed("wordclouds", _DESCRIBED, _on_topic_bert),
                Feed("keywords", _DESCRIBED, _on_topic_data),
                *_OF_EVERY_CLASSIFIER,
            ),
        ),
        Experiment("ablation", _ablation, (Feed("table3", _FITTED),)),
        Experiment(
            "shapes",
            _shapes,
            (
                Feed("table5", ("accuracy", *_FITTED)),
                Feed("patches", ("ice", "patches")),
                *_OF_EVERY_CLASSIFIER,
            ),
        ),
        Experiment(
            "layers", layer_sweep, (Feed("layers", _SWEPT), Feed("wordclouds_layers", _DESCRIBED))
        ),
        Experiment("concept_count", count_sweep, (Feed("concept_count", _SWEPT),)),
        Experiment("human", marked_reviews, _TABLE_4, study="human"),
        Experiment("questionnaire", _questionnaire, _TABLE_4, study="questionnaire"),
    ),
    plan_record="plan",
    summaries=("cost",),
    unused_keys=("leaderboard", "evidence", "socrat", "budgets"),
)
