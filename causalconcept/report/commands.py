"""The commands that a report suggests. On the command line, they repeat the user's arguments."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import PurePath

from causalconcept.cue_results import Check


@dataclass(frozen=True)
class Invocation:
    """A command's model, data and output folder, and the options for reading and running them."""

    model: str = "MODEL"
    data: str = "DATA"
    out: str = "DIR"
    options: tuple[str, ...] = ()
    only_for: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by command


_INVOCATION: ContextVar[Invocation | None] = ContextVar("invocation", default=None)


@contextmanager
def invoked_as(invocation: Invocation) -> Iterator[None]:
    token = _INVOCATION.set(invocation)
    try:
        yield
    finally:
        _INVOCATION.reset(token)


def option(name: str, value: str) -> list[str]:
    """Return an option's words. A value that starts with a minus must be attached."""
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def naming(cues: Iterable[str] = (), checks: Iterable[Check] = ()) -> list[str]:
    """Return the options that name some cues' texts and some checks."""
    words = [word for text in cues for word in option("--cue", text)]
    for check in checks:
        own = ("--group-words", ",".join(check.gaps)) if check.name == "custom" else ()
        # Both checks of length show one flaw.
        words += option(*own or ("--check", check.kind if check.kind == "length" else check.name))
    return words


def command(
    name: str, options: Sequence[str] = (), other: str | None = None, gate: bool = False
) -> str:
    """Return a shell command on the same model and data, whose output goes into a subfolder."""
    given = _INVOCATION.get()
    own = given or Invocation()
    folder = {"probe": "probed", "repair": "repaired", "compare": "compared"}[name]
    out = str(PurePath(own.out, folder)) if given else own.out
    models = [own.model, *filter(None, [other])]
    kept = [*own.options, *own.only_for.get(name, ())]
    options = [*options, *["--max-flips", "5%"] * (gate and "--max-flips" not in kept)]
    words = [name, *models, own.data, *options, *kept, *option("--out", out)]
    return f"causalconcept {shlex.join(words)}"


def remedy(trainable: bool, cues: Iterable[str] = (), checks: Iterable[Check] = ()) -> str:
    """Return the command that repairs a flaw, or for a black box the one that gates on it."""
    return command("repair" if trainable else "probe", naming(cues, checks), gate=not trainable)
