"""Reading the project's own source without importing it, which would load torch.

Snakemake does not follow imports, so each rule declares as inputs the files that it runs.
"""

import ast
from functools import cache
from pathlib import Path

import causalconcept

ROOT = Path(__file__).resolve().parent.parent
_LIBRARY = Path(causalconcept.__file__).resolve().parent
PAPER_RESULTS = ROOT / "config" / "paper_results.csv"
# These decide no value, so an edit to them need not repeat hours of work.
_PLUMBING = {
    "causalconcept.runtime.checkpoints",
    "causalconcept.errors",
    "causalconcept.writing.files",
    "causalconcept.runtime.progress",
    "workflow.checkpointing",
    "workflow.job",
    "workflow.records",
}
_ATTRIBUTION = "causalconcept.attribution"
_TRACING = (_ATTRIBUTION, "workflow.evidence.people")


def module_file(module: str) -> Path | None:
    """None for a module from outside the project."""
    # In an installed package, the library is not beside the workflow.
    root = _LIBRARY.parent if module.startswith("causalconcept.") else ROOT
    file = root / f"{module.replace('.', '/')}.py"
    return file if file.is_file() else None


def sources(script: str, *classes: str) -> list[str]:
    """A rule's script, the modules of the classes that it loads by name, and their imports."""
    # A model imports its way back to words, which only a script that traces will run.
    imported = _imports(ROOT / "workflow" / "scripts" / f"{script}.py").values()
    traces = any(module.startswith(_TRACING) for module in imported)
    waiting = [f"workflow.scripts.{script}", *(path.rpartition(".")[0] for path in classes)]
    found = set()
    while waiting:
        module = waiting.pop()
        unused = module in _PLUMBING or (module.startswith(_ATTRIBUTION) and not traces)
        if (file := module_file(module)) and file not in found and not unused:
            found.add(file)
            waiting += _imports(file).values()
    return sorted(map(str, found))


def class_fields(path: str) -> list[str] | None:
    """The annotated fields of `module.Class` and of its bases. None if it is not in the project."""
    module, _, name = path.rpartition(".")
    if not (file := module_file(module)):
        return None
    for node in _parse(file).body:
        if isinstance(node, ast.ClassDef) and node.name == name:
            bases = [
                f"{_imports(file).get(base, module)}.{base}"
                for base in map(ast.unparse, node.bases)
            ]
            own = [
                ast.unparse(line.target)
                for line in node.body
                if isinstance(line, ast.AnnAssign)
                and "ClassVar" not in ast.unparse(line.annotation)
            ]
            return [field for base in bases for field in class_fields(base) or []] + own
    return None


@cache
def _parse(file: Path) -> ast.Module:
    return ast.parse(file.read_text(encoding="utf-8"))


@cache
def _imports(file: Path) -> dict[str, str]:
    """For each imported name, the module that it comes from or is."""
    modules: dict[str, str] = {}
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Import):
            modules |= {alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                modules[alias.asname or alias.name] = inner if module_file(inner) else node.module
    return modules
