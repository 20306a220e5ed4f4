"""Every table and figure, in the order of the page, with the module that builds it.

The function that builds one has its name. It is named and not imported, so that the Snakefile
need not load pandas, and so that an edit reruns only that module's outputs.
"""

from dataclasses import dataclass

from workflow import legacy

TABLE_FORMATS = ("md", "tex", "csv")
FIGURE_FORMATS = ("png", "pdf")


@dataclass(frozen=True)
class Output:
    name: str
    module: str
    is_figure: bool = False
    folded: bool = False  # on the page, until it is clicked

    @property
    def builder(self) -> str:
        return f"workflow.report.{self.module}.{self.name}"

    @property
    def files(self) -> list[str]:
        if self.is_figure:
            return [f"figures/{self.name}.{suffix}" for suffix in FIGURE_FORMATS]
        names = [self.name, *(old for old, new in legacy.TABLES.items() if new == self.name)]
        return [f"tables/{name}.{suffix}" for name in names for suffix in TABLE_FORMATS]


@dataclass(frozen=True)
class Section:
    anchor: str
    heading: str
    outputs: tuple[Output, ...]
    introduction: str = ""


def _tables(module: str, *names: str, folded: bool = False) -> tuple[Output, ...]:
    return tuple(Output(name, module, folded=folded) for name in names)


def _figures(module: str, *names: str) -> tuple[Output, ...]:
    return tuple(Output(name, module, is_figure=True) for name in names)


_OVER_SEEDS = ("table1", "table3", "table4", "table5", "layers", "concept_count")
SECTIONS = (
    Section(
        "ranking",
        "Which method to trust",
        _tables("leaderboard.tables", "leaderboard")
        + _figures("leaderboard.audit", "leaderboard_audit")
        + _tables("leaderboard.tables", "leaderboard_tasks", "leaderboard_search", folded=True)
        + _tables("leaderboard.words", "word_scores", folded=True)
        + _tables("cost_tables", "leaderboard_cost", folded=True),
    ),
    Section("verdicts", "Which claims hold", _tables("verdicts", "claims")),
    Section(
        "trust",
        "Known factors, a shortcut and edits",
        _tables("truth_tables", "shortcut", folded=True)
        + _tables("truth_tables", "factors", "ground_truth", "edits", folded=True)
        + _tables("seed_tables", "erasure", folded=True),
    ),
    Section(
        "budgets",
        "What ACE owes to training",
        _figures("budgets", "causal_weight")
        + _tables("budgets", "causal_weight_table", folded=True)
        + _figures("budgets", "steps")
        + _tables("budgets", "steps_claims")
        + _tables("budgets", "steps_table", folded=True)
        + _tables("cost_tables", "budgets_cost", folded=True),
    ),
    Section(
        "seeds",
        "Seeds and controls",
        _tables("seed_tables", *(f"seeds_{name}" for name in _OVER_SEEDS), folded=True)
        + _tables("seed_tables", "released_pca", folded=True)
        + _tables("cost_tables", "evidence_cost", folded=True),
    ),
    Section(
        "methods",
        "The paper's tables",
        _tables("paper_tables", "table1", "table3") + _tables("extra_tables", "completeness"),
        "These have one seed, so small differences may be chance.",
    ),
    Section(
        "words",
        "Words",
        _tables("paper_tables", "table2")
        + _figures("galleries", "wordclouds")
        + _tables("paper_tables", "table4")
        + _tables("socrat.alignment_tables", "table4_baselines")
        + _tables("extra_tables", "keywords", folded=True),
    ),
    Section(
        "shapes", "Shapes", _tables("paper_tables", "table5") + _figures("galleries", "patches")
    ),
    Section(
        "sweeps",
        "Layers and concept counts",
        _figures("sweeps", "layers")
        + _figures("galleries", "wordclouds_layers")
        + _figures("sweeps", "concept_count"),
    ),
    Section(
        "run",
        "The run",
        _tables("paper_tables", "table6")
        + _tables("extra_tables", "classifiers")
        + _tables("paper_tables", "table7")
        + _tables("cost_tables", "cost"),
    ),
    Section(
        "socrat",
        "SOCRAT: explaining black boxes",
        _figures("socrat.figures", "socrat_curves")
        + _tables("socrat.alignment_tables", "socrat_g2p", folded=True)
        + _figures("socrat.figures", "socrat_word", "socrat_translation")
        + _tables("socrat.alignment_tables", "socrat_hansards")
        + _figures("socrat.figures", "socrat_dialogue")
        + _tables("socrat.case_tables", "socrat_bias")
        + _figures("socrat.figures", "socrat_register")
        + _tables("socrat.case_tables", "socrat_gender", folded=True)
        + _tables("socrat.alignment_tables", "socrat_perturbers")
        + _tables("socrat.case_tables", "socrat_samples", "socrat_examples", folded=True)
        + _tables("socrat.case_tables", "socrat_models", folded=True)
        + _tables("cost_tables", "socrat_cost", folded=True),
        "SOCRAT perturbs a model's input and sees which output tokens go. It gives each pair of an "
        "input and an output token a weight, and cuts that graph into chunks.",
    ),
)
# The leaderboard has taken their place on the page. Their files are still written.
OFF_PAGE = (
    *_figures("overview", "overview"),
    *_tables("truth_tables", "mean_f1"),
    *_tables("verdicts", "targets"),
)
ON_PAGE = {output.name: output for section in SECTIONS for output in section.outputs}
OUTPUTS = ON_PAGE | {output.name: output for output in OFF_PAGE}
