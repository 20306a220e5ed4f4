"""The command-line parser. It imports nothing heavy, so that `--help` is fast."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from causalconcept import __version__
from causalconcept.errors import printable

_CALLABLE = "a Hugging Face hub id or folder, or FILE.py:NAME of a function or pipeline"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {printable(message)}; see {self.prog} --help.\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        given, rest = super().parse_known_args(args, namespace)
        # The other two may be combined, which a mutually exclusive group cannot express.
        if getattr(given, "no_labels", False) and (given.label_column or given.label_map):
            self.error("--no-labels cannot be used with --label-column or --label-map")
        named = (getattr(given, name, None) for name in ("cue", "check", "group_words"))
        if self.prog.endswith(" repair") and not any(named):
            self.error("there is nothing to repair without a --cue or a --check")
        return given, rest


def build_parser() -> ArgumentParser:
    """Build the parser of all commands."""
    parser = _Parser(
        prog="causalconcept",
        description="Find what a text classifier, or a model that writes text, relies on.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    explain = command("explain", "find a model's flaws, cues and concepts, and write a report")
    explain.add_argument("model", metavar="MODEL", help=_CALLABLE)
    _add_data_and_runtime(explain)
    _add_fitting(explain)
    apply = command("apply", "explain new texts with a saved explainer")
    apply.add_argument("explainer", metavar="EXPLAINER", help="a folder that explain wrote")
    apply.add_argument("--model", help="where the explainer's model is, if it has moved")
    _add_data_and_runtime(apply)
    probe = command("probe", "count the predictions that a cue, a swap or a check changes")
    _add_cues(probe, _CALLABLE)
    add = probe.add_argument
    add("--swap", type=_swap, action="append", default=[], metavar="A=B", help="replace A by B")
    gate = "exit with 3 unless every class's flip rate is shown to be within it, such as 5%%"
    add("--max-flips", type=_share, metavar="SHARE", help=gate)
    _add_data_and_runtime(probe)
    repair = command("repair", "train a copy of a model to ignore a cue or an edit, and test it")
    _add_cues(repair, "a Hugging Face hub id or folder")
    gate = "exit with 3 unless the new model passes probe with this limit; default: 5%%"
    repair.add_argument("--max-flips", type=_share, default=0.05, metavar="SHARE", help=gate)
    _add_data_and_runtime(repair, batches=False)
    compare = command("compare", "compare two models on your texts, by class and by group")
    add = compare.add_argument
    add("model", metavar="MODEL", help=f"the first model, such as the original: {_CALLABLE}")
    add("other", metavar="OTHER", help="the second model, such as the repaired one")
    add(
        "--by", action="extend", nargs="+", default=[], metavar="COLUMN", help="group by its values"
    )
    gate = "exit with 3 if the second model is over this many percentage points worse"
    add("--max-drop", type=_points, metavar="POINTS", help=gate)
    _add_data_and_runtime(compare)
    for own in (probe, repair, compare):
        _add_model(own)
    for own in (explain, apply, probe, repair):
        summary = "your own words for groups, which add the check custom"
        own.add_argument("--group-words", type=_words, default=[], metavar="A,B", help=summary)
    for own in (explain, probe):
        summary = "the most texts to send to a function or a scikit-learn pipeline"
        own.add_argument("--max-queries", type=_count, metavar="N", help=summary)
    _add_socrat(command("socrat", "show which words of a text each word of a model's answer needs"))
    benchmark = command("benchmark", "run the whole benchmark into results/ in this folder")
    benchmark.add_argument(
        "--scale", choices=["smoke", "cpu", "paper"], help="default: the largest that fits"
    )
    evaluate = command("evaluate", "put your concept method on the leaderboard, in results/")
    evaluate.add_argument("method", metavar="METHOD", help="FILE.py:Class or MODULE:Class")
    evaluate.add_argument(
        "--scale", choices=["smoke", "cpu", "paper"], default="cpu", help="default: cpu"
    )
    for run in (benchmark, evaluate):
        run.add_argument("--data-dir", metavar="DIR", help="local copies of the data sets")
        run.add_argument("--cores", type=_count, metavar="N", help="default: all")
    return parser


def _add_cues(parser: ArgumentParser, model: str) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=model)
    summary = "a word, phrase or mark, taken literally; write --cue=-x for one that starts with -"
    add("--cue", action="append", default=[], metavar="TEXT", help=summary)
    summary = (
        "an edit that should change nothing, such as typos or religion, or a kind, such as form"
    )
    add("--check", action="append", default=[], metavar="NAME", help=summary)
    add("--allow-absent", action="store_true", help="also take a cue that no text has")


def _add_data_and_runtime(parser: ArgumentParser, batches: bool = True) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, TSV, JSON, JSON Lines, Parquet, xlsx or .txt file, a folder or a hub data set",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the results")
    add = parser.add_argument_group("the data").add_argument
    add("--text-column", metavar="NAME", help="default: the one that holds texts")
    add("--pair-column", metavar="NAME", help="the second text, for a model that reads pairs")
    add("--label-column", metavar="NAME", help="default: one called label or the like, if any")
    add("--label-map", type=_label_map, metavar="A=X,B=Y", help="the class that each label means")
    add("--no-labels", action="store_true", help="read no labels, whatever the columns are called")
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1252; default: detected")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="or tab, or none; default: detected")
    add("--header-row", type=_line, metavar="N", help="its line, or 0 for none; default: detected")
    summary = "whether a quoted text may span lines; default: detected"
    add("--multiline", action=BooleanOptionalAction, help=summary)
    add("--sheet", action="append", metavar="NAME", help="a workbook's sheet; may be repeated")
    add("--subset", metavar="NAME", help="a hub data set's configuration")
    summary = "a data set's split or a JSON file's list; default: test, validation or train"
    add("--split", metavar="NAME", help=summary)
    add("--max-rows", type=_count, metavar="N", help="use a random sample of N texts; default: all")
    add = parser.add_argument_group("running").add_argument
    if batches:
        add("--batch-size", type=_count, metavar="N", help="texts per batch; default: 2,048 tokens")
    _add_runtime(add)


def _add_runtime(add: Callable[..., object]) -> None:
    add("--device", help="cpu, cuda or cuda:N; default: a GPU if there is one")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--trust-remote-code", action="store_true", help="let the model run code of its own")


def _add_fitting(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the concepts").add_argument
    add(
        "--layer",
        type=_layer,
        help="a number or a module's name; default: 0 for knockout, else a third of the depth",
    )
    add("--n-concepts", type=int, default=10, metavar="N", help="default: 10")
    add("--method", default="knockout", help="knockout (the default), reliance or causalconcept")
    _add_model(parser)


def _add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the model").add_argument
    add("--max-length", type=_count, metavar="N", help="tokens to read; default: up to 512")
    add("--prompt", help="for a language model, such as 'Review: {text} Sentiment:'")
    add("--label-words", type=_words, metavar="A,B", help="the word that it answers for each class")
    add("--label-names", type=_words, metavar="A,B", help="names for its classes, in its order")
    add("--multi-label", action="store_true", help="use sigmoid outputs, whatever its config says")


def _add_socrat(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="the hub id or folder of a translator or language model")
    add("text", metavar="TEXT", help="the input to explain")
    add("--out", required=True, metavar="DIR", help="the folder for the results")
    add("--prefix", default="", help="a task prompt before the text, which is never perturbed")
    add("--max-new-tokens", type=_count, default=64, metavar="N", help="default: 64")
    add = parser.add_argument_group("perturbing").add_argument
    add("--perturber", metavar="NAME", help="a masked language model, a VAE's folder, or edits")
    add("--perturbations", type=_count, default=100, metavar="N", help="default: 100")
    add("--budget", type=_count, default=1000, metavar="N", help="queries at most; default: 1000")
    add = parser.add_argument_group("the chunks").add_argument
    add("--n-chunks", type=_count, metavar="N", help="default: one for every three tokens")
    add("--gamma", type=float, default=2.0, help="the robustness budget, in edges; default: 2")
    add("--time-limit", type=float, default=0.5, metavar="S", help="for the solver; default: 0.5")
    add = parser.add_argument_group("running").add_argument
    add("--batch-size", type=_count, default=16, metavar="N", help="texts per batch; default: 16")
    _add_runtime(add)


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := float(text.removesuffix("%")) / (100 if "%" in text else 1)) <= 1:
            return share
    raise ArgumentTypeError(f"'{text}' is not a share from 0 to 1, such as 0.05 or 5%")


def _points(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (points := float(text.removesuffix("%"))) <= 100:
            return points
    raise ArgumentTypeError(f"'{text}' is not a number of points from 0 to 100, such as 2")


def _swap(text: str) -> tuple[str, str]:
    old, sign, new = text.partition("=")
    if not sign:
        raise ArgumentTypeError(f"'{text}' is not two texts joined by =, such as he=she")
    if not (old.strip() and new.strip()):
        raise ArgumentTypeError(f"'{text}' has an empty side; to test a deletion, use --cue")
    return old, new


def _line(text: str) -> int:
    return 0 if text == "0" else _count(text)


def _encoding(name: str) -> str:
    try:
        b"test".decode(name, errors="replace")
    except (LookupError, ValueError) as error:
        raise ArgumentTypeError(f"'{name}' is no encoding, such as utf-8 or cp1252") from error
    return name


def _delimiter(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "none": ""}.get(text, text)
    if len(character) > 1 or character in ('"', "\\", "\n", "\r"):
        raise ArgumentTypeError(f"'{text}' is not one separating character, tab or none")
    return character


def _label_map(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in _words(text)]
    if not all(label and sign for label, sign, _ in pairs):
        raise ArgumentTypeError(f"'{text}' is not a list such as 1=negative,2=positive")
    return {label.strip(): name.strip() for label, _, name in pairs}


def _layer(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]
