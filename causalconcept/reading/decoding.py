"""Decompressing and decoding text files."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import chardet

from causalconcept.errors import InputError, warn
from causalconcept.reading.limits import check_lines, check_size

# With all of its encodings enabled, chardet mistakes some Windows-1252 files for rare ISO ones.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "mac_roman", "koi8-r", "cp866", "cp874"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("iso8859-2", "iso8859-5", "koi8-u", "cp850", "iso2022_jp_2"),
    *("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
)
# A few accented words fit several encodings about equally, and Windows-1252 is the commonest.
_TIE = 0.005


class Decoded(NamedTuple):
    text: str
    encoding: str  # a description, for the console


def _open_only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(_only_member(archive))


COMPRESSIONS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}


def format_suffix(path: Path) -> str:
    """Return the extension of the uncompressed file: .csv for reviews.CSV.gz."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive)).suffix.lower()
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def read_text(path: Path, encoding: str | None = None) -> Decoded:
    """Decode a file in the given encoding, or else in the one that chardet finds."""
    content = _read_bytes(path)
    found = encoding or _detect(content)
    # chardet finds nothing in a short file with control characters.
    name = found or "utf-8"
    text = content.decode(name, errors="replace").removeprefix("\ufeff").rstrip("\0\x1a")
    damaged = text.count("\ufffd") - content.count("\ufffd".encode())
    if not found and (damaged > 0 or text.startswith(("PK\x03\x04", "PAR1"))):
        raise InputError(
            f"{path} is not a text file in a known encoding; give it the ending of its real "
            "format, or name its encoding with --encoding."
        )
    if not encoding and not name.lower().startswith("utf"):
        _check_guess(content, name, path)
    if damaged > 0:
        warn(f"{damaged} damaged characters in {path}, as {name}, were read as \ufffd.")
    # Concatenated files have a byte order mark each.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return Decoded(text, encoding or _describe(name, text))


def _detect(content: bytes) -> str | None:
    # Without max_bytes, an accent late in the file is missed.
    ranking = chardet.detect_all(
        content, ignore_threshold=True, max_bytes=len(content) + 1, include_encodings=_ENCODINGS
    )
    return max(
        ranking,
        key=lambda guess: guess["confidence"] + _TIE * (guess["encoding"] == "Windows-1252"),
    )["encoding"]


def _check_guess(content: bytes, name: str, path: Path) -> None:
    """Refuse what may be slightly corrupt UTF-8, which a legacy encoding would garble."""
    as_utf8 = content.decode(errors="replace")
    damaged = as_utf8.count("\ufffd") - content.count("\ufffd".encode())
    intact = len(as_utf8) - len(as_utf8.encode("ascii", errors="ignore")) - damaged
    if 0 < 2 * damaged < intact:
        raise InputError(
            f"{path} could be UTF-8 with {damaged} damaged characters, or else {name}; save it "
            f"again, or pass --encoding utf-8 or --encoding {name}."
        )


def _read_bytes(path: Path) -> bytes:
    check_size(path.stat().st_size, path)
    if open_compressed := COMPRESSIONS.get(path.suffix.lower()):
        # An archive's stated size can be wrong, so count first to stop a decompression bomb.
        with open_compressed(path) as file:
            size = 0
            while chunk := file.read(2**22):
                check_size(size := size + len(chunk), path)
        with open_compressed(path) as file:
            content = file.read()
    else:
        content = path.read_bytes()
    check_lines(max(content.count(b"\n"), content.count(b"\r")), path)
    return content


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if len(names) != 1:
        raise InputError(
            f"{archive.filename} holds {len(names)} files and not one; unpack it, and pass the "
            "file or the folder with the texts."
        )
    return names[0]


def _describe(name: str, text: str) -> str:
    """Name the encoding. For a guessed legacy one, add a decoded word that the user can check."""
    if name.lower().startswith("utf"):
        return name.upper().removesuffix("-SIG")
    if not (accent := re.search(r"[^\0-\x7f]", text)):
        return "UTF-8"
    word = re.findall(r"\w*[^\0-\x7f]\w*", text[max(0, accent.start() - 12) : accent.end() + 12])[0]
    return f"{name} (a guess that gives '{word}'; --encoding overrides it)"
