"""SOCRAT's experiments on black boxes, and both papers' methods on the same reviews."""

from workflow.experiments.experiment import Experiment, Feed, Stage
from workflow.experiments.paper import marked_reviews


def _on_black_boxes(name: str, jobs: tuple[str, ...], *outputs: str) -> Experiment:
    feeds = tuple(Feed(f"socrat_{output}") for output in outputs)
    return Experiment(name, lambda _: [], feeds, black_box_jobs=jobs)


SOCRAT = Stage(
    "socrat",
    (
        _on_black_boxes("g2p", ("align-speller",), "g2p", "curves"),
        _on_black_boxes(
            "translation", ("align-translator", "align-t5_translator"), "hansards", "perturbers"
        ),
        _on_black_boxes("bias", ("bias-",), "bias", "perturbers"),
        _on_black_boxes("gender", ("gender-",), "gender"),
        _on_black_boxes("samples", ("samples",), "samples"),
        _on_black_boxes(
            "examples", ("examples-",), "examples", "word", "translation", "dialogue", "register"
        ),
        Experiment(
            "short_reviews",
            marked_reviews,
            (Feed("table4_baselines", ("precisions",)),),
            study="human",
            black_box_jobs=("words-",),
        ),
    ),
    plan_record="plan_socrat",
    summaries=("socrat_models", "socrat_cost"),
    unused_keys=("leaderboard", "evidence", "budgets"),
)
