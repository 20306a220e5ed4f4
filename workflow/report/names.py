"""The report's files. Kept apart so that the Snakefile can list them without loading pandas."""

TABLES = (*(f"table{number}" for number in range(1, 8)), "completeness", "classifiers", "cost")
FIGURES = ("layers", "concept_count", "wordclouds", "wordclouds_layers", "patches")
EVIDENCE_TABLES = (
    *("claims", "deciding", "targets", "shortcut", "factors", "ground_truth", "edits", "erasure"),
    *(f"seeds_{name}" for name in ("table1", "table3", "table4", "table5")),
    *("seeds_layers", "seeds_concept_count", "released_pca", "evidence_cost"),
)
EVIDENCE_FIGURES = ("overview",)
SOCRAT_TABLES = (
    *(f"socrat_{name}" for name in ("g2p", "hansards", "bias", "gender", "samples", "perturbers")),
    *("socrat_examples", "socrat_models", "table4_baselines", "socrat_cost"),
)
SOCRAT_FIGURES = tuple(
    f"socrat_{name}" for name in ("curves", "word", "translation", "dialogue", "register")
)
TABLE_FORMATS = ("md", "tex", "csv")
FIGURE_FORMATS = ("png", "pdf")
