"""Read the project's own source without importing it, which would load torch.

Snakemake does not follow imports, so each job has a digest of the code that it runs as a parameter.
"""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import causalconcept
from workflow import ROOT

_LIBRARY = Path(causalconcept.__file__).resolve().parent
# These decide no value, so an edit to them need not repeat hours of work.
_PLUMBING = (
    "causalconcept.errors",
    "causalconcept.runtime.checkpoints",
    "causalconcept.runtime.progress",
    "causalconcept.writing.files",
    "workflow.concepts.runs",
    "workflow.jobs.",
)


def module_file(module: str) -> Path | None:
    """Return the file of a module or package, or None if it is from outside the project."""
    # In an installed package, the library is not beside the workflow.
    root = _LIBRARY.parent if module.partition(".")[0] == "causalconcept" else ROOT
    stem = root / module.replace(".", "/")
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


def imported_modules(modules: Iterable[str]) -> list[str]:
    """Return `modules` and what they import from the project, without plumbing and config."""
    waiting, found = list(modules), set[str]()
    while waiting:
        module = waiting.pop()
        is_plumbing = module.startswith(_PLUMBING) or "config" in module.split(".")
        if module not in found and not is_plumbing and _has(module):
            found.add(module)
            waiting += (origin for _, origin, _ in _imports(module))
    return sorted(found)


@cache
def code_digest(modules: frozenset[str]) -> str:
    """Return a hash of `modules` and their imports. Comments and docstrings do not count."""
    return hashlib.sha256(b"".join(map(_hash, imported_modules(modules)))).hexdigest()[:16]


@cache
def _has(module: str) -> bool:
    return module_file(module) is not None


@cache
def _hash(module: str) -> bytes:
    return hashlib.sha256(ast.unparse(_WithoutDocstrings().visit(_parse(module))).encode()).digest()


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def class_fields(path: str) -> list[str] | None:
    """Return the annotated fields of `module.Class` and its bases, or None if it is not there."""
    module, _, name = path.rpartition(".")
    for node in _parse(module).body:
        if isinstance(node, ast.ClassDef) and node.name == name:
            paths = {bound: f"{origin}.{own}" for bound, origin, own in _imports(module)}
            bases = [paths.get(base, f"{module}.{base}") for base in map(ast.unparse, node.bases)]
            own = [
                ast.unparse(line.target)
                for line in node.body
                if isinstance(line, ast.AnnAssign)
                and "ClassVar" not in ast.unparse(line.annotation)
            ]
            return [field for base in bases for field in class_fields(base) or []] + own
    return None


@cache
def _parse(module: str) -> ast.Module:
    file = module_file(module) if module else None
    return ast.parse(file.read_bytes() if file else "")


@cache
def _imports(module: str) -> list[tuple[str, str, str]]:
    """Each imported name, the module that it comes from or is, and its name there."""
    file, found = module_file(module), []
    package = module if file and file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(_parse(module)):
        if isinstance(node, ast.Import):
            found += [(alias.name, alias.name, "") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                inner = f"{origin}.{alias.name}"
                source = inner if module_file(inner) else origin
                found.append((alias.asname or alias.name, source, alias.name))
    return found
