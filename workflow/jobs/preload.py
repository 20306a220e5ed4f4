"""What the process that `fork_server` forks has imported. None of it is the project's own code."""

import gc
from importlib import import_module

for module in (
    "pandas",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "pythae.models",
    "sklearn.cluster",
    "sklearn.decomposition",
    "snakemake.cli",  # multiprocessing runs the main module's imports again in each fork
    "torch._dynamo",  # a process's first optimiser imports this
    "transformers.models.auto.modeling_auto",
    "transformers.models.bert.modeling_bert",
    "transformers.models.t5.modeling_t5",
    "wordcloud",
):
    import_module(module)

# Otherwise each fork's first collection would visit, and so copy, all of the above.
gc.freeze()
