"""Keeping text as text on the terminal and in spreadsheets, Markdown and LaTeX."""

import re

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "β": r"$\beta$",
    "Δ": r"$\Delta$",
    "κ": r"$\kappa$",
    "²": r"$^2$",
    "×": r"$\times$",
}
# Control characters, line separators, marks that reverse the direction, and half characters.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def terminal(text: str) -> str:
    """Return one line in which control characters are spelled out, so that none is obeyed."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown(text: str) -> str:
    # An underscore between letters is already plain text.
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))
