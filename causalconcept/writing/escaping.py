"""Escaping text for spreadsheets, Markdown and LaTeX."""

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
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "Δ": r"$\Delta$",
    "κ": r"$\kappa$",
    "²": r"$^2$",
    "×": r"$\times$",
}


def spreadsheet(text: str) -> str:
    """Prevent formula injection with a leading apostrophe.

    Args:
        text: A cell of a CSV file.
    """
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown(text: str) -> str:
    """Escape Markdown's special characters, and collapse whitespace.

    Args:
        text: Plain text.
    """
    # An underscore between letters is already plain text.
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def latex(text: str) -> str:
    """Escape LaTeX's special characters, and collapse whitespace.

    Args:
        text: Plain text.
    """
    return " ".join(text.split()).translate(str.maketrans(_LATEX))
