"""The report's files. Kept apart so that the Snakefile can list them without loading pandas."""

TABLES = (*(f"table{number}" for number in range(1, 8)), "completeness", "classifiers", "cost")
FIGURES = ("layers", "concept_count", "wordclouds", "wordclouds_layers", "patches")
TABLE_FORMATS = ("md", "tex", "csv")
FIGURE_FORMATS = ("png", "pdf")
