"""Imports point one way, read from the source so that late and relative imports count too."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# Each may import only from those before it.
LAYERS = [
    "errors",
    "writing",
    "runtime",
    "text",
    "reading",
    "models",
    "activations",
    "concepts",
    "measures",
    "results",
    "attribution",
    "cue_results",
    "comparison_results",
    "report",
    "shortcuts",
    "explain",
    "socrat",
    "cli",
    "__main__",
]
ORDER = [*(f"causalconcept.{layer}" for layer in LAYERS), "toy_data", "baselines", "workflow"]


def imports(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def rank(name):
    """None for other projects and for the names of `causalconcept` itself."""
    ranks = (rank for rank, layer in enumerate(ORDER) if f"{name}.".startswith(f"{layer}."))
    return next(ranks, None)


def upward(source, module):
    # The package's own file hands out names from every layer.
    own = len(LAYERS) - 1 if module == "causalconcept.__init__" else rank(module)
    assert own is not None, f"{module} is in no layer"
    return [name for name in imports(source, module.rpartition(".")[0]) if (rank(name) or 0) > own]


@pytest.mark.parametrize("package", ["causalconcept", "toy_data", "baselines"])
def test_no_module_imports_from_a_layer_above_it(package):
    found = {
        file: upward(file.read_bytes(), ".".join(file.relative_to(ROOT).with_suffix("").parts))
        for file in (ROOT / package).rglob("*.py")
    }
    assert found and not {name: wrong for name, wrong in found.items() if wrong}


@pytest.mark.parametrize(
    "line",
    [
        "from causalconcept.attribution.lrp import linear",
        "from causalconcept import attribution",
        "from ..attribution import lrp",
        "from .. import explain",
        "def late():\n    import workflow.job",
        "from baselines import pca",
        "import toy_data",
    ],
)
def test_each_way_to_import_upward_is_noticed(line):
    assert len(upward(f"from .split import Head\n{line}", "causalconcept.models.bert")) == 1


STUDIES = ("paper", "leaderboard", "readability", "shortcuts", "socrat")
# They may import any study.
ENTRY_POINTS = ("benchmark", "startup", "report_jobs", "tools", "__main__")


def test_only_the_entry_points_import_a_study():
    wrong, checked = [], 0
    for file in (ROOT / "workflow").rglob("*.py"):
        parts = file.relative_to(ROOT).with_suffix("").parts
        if not {*parts[1:]} & {*ENTRY_POINTS}:
            checked += 1
            closed = [f"workflow.{name}." for name in (*STUDIES, *ENTRY_POINTS) if name != parts[1]]
            found = imports(file.read_bytes(), ".".join(parts[:-1]))
            wrong += [(file, name) for name in found if f"{name}.".startswith(tuple(closed))]
    assert checked > 100 and not wrong
