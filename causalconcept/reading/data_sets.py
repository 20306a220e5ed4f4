"""Reading multi-file data sets: from the hub, from `save_to_disk`, or with a folder per class."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError, first_line
from causalconcept.reading import limits
from causalconcept.reading.decoding import read_text
from causalconcept.reading.json_tables import table_of_records
from causalconcept.reading.labels import NamedNumber
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.table import RawTable, concatenate, listed

_SPLITS = ("test", "validation", "train", "dev", "val", "valid")
_SYSTEM_FILES = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
_DATA_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".zip"}


def read_class_folders(folder: Path, options: ReadOptions) -> RawTable | None:
    """Read each file as one text, labelled by its folder. Return None for any other layout."""
    folders, notes, parent = _folders(folder), list[str](), folder
    splits = [name for name in folders if name.lower() in _SPLITS]
    if any(_folders(folders[name]) for name in splits):
        split, notes = _choose_split(folders, options.split, folder)
        parent = folders[split]
    elif len(splits) == len(folders):
        return None
    entries = [(name, file) for name, inner in _folders(parent).items() for file in _visible(inner)]
    # 20 Newsgroups' files have no extension.
    texts = [(name, f) for name, f in entries if f.is_file() and f.suffix.lower() in (".txt", "")]
    if not texts or 2 * len(texts) < sum(file.is_file() for _, file in entries):
        return None
    if others := sorted(set(entries) - set(texts)):
        raise InputError(
            f"{others[0][1]} is in a class's folder but is no .txt file ({len(others)} such in "
            "all); save it as one directly in that folder, or move it out."
        )
    if loose := [file.name for file in _visible(parent) if file.is_file()]:
        notes.append(f"skipping {listed(loose, ', ', 3)} outside the classes' folders")
    limits.check_rows(len(texts), folder)
    limits.check_size(sum(file.stat().st_size for _, file in texts), folder)
    rows, encodings = [], Counter[str]()
    for name, file in texts:
        decoded = read_text(file, options.encoding)
        rows.append([decoded.text, name])
        encodings[decoded.encoding.split()[0]] += 1
    encoding = " and ".join(dict(encodings.most_common(3)))
    return RawTable(["text", "label"], rows, encoding=encoding, notes=tuple(notes))


def read_data_set(
    name: str, options: ReadOptions, read_file: Callable[[str], RawTable]
) -> RawTable:
    """Read one split of what the library `datasets` finds on the hub or in a folder.

    Args:
        name: A hub id or a folder.
        options: The user's data options.
        read_file: Reads a folder's text files, in which `datasets` would drop or merge rows.
    """
    try:
        import datasets
    except ImportError as error:
        start = "To read the folder" if Path(name).is_dir() else "There is no file"
        raise InputError(
            f"{start} {name}; correct the path, or for a data set run "
            "pip install 'causalconcept[hub]'."
        ) from error
    try:
        if any(Path(name, file).is_file() for file in ("state.json", "dataset_dict.json")):
            saved = datasets.load_from_disk(name)
            splits = saved if isinstance(saved, dict) else {options.split or "train": saved}
        else:
            builder = datasets.load_dataset_builder(name, options.subset)
            if Path(name).is_dir():
                files = builder.config.data_files
                split, notes = _choose_split(files, options.split, name)
                if not options.split and len(builder.builder_configs) < 2:
                    _check_all_used(Path(name), [file for some in files.values() for file in some])
                if builder.name in ("csv", "json", "text"):
                    table = concatenate({file: read_file(file) for file in files[split]})
                    return replace(table, notes=(*notes, *table.notes))
            splits = builder.as_streaming_dataset()
        split, notes = _choose_split(splits, options.split, name)
        chosen = splits[split]
        if isinstance(chosen, datasets.Dataset):
            limits.check_rows(len(chosen), name)
            limits.check_size(chosen.data.nbytes, name)
            chosen = chosen.with_format(None)
        records = list(islice(chosen, limits.MAX_ROWS + 1))
    except InputError:
        raise
    except Exception as error:  # its errors share no base class
        raise InputError(
            f"{name} is no file here and could not be loaded as a data set ({first_line(error)}); "
            "check its name, --subset and your connection."
        ) from error
    for key, feature in (chosen.features or {}).items():
        if isinstance(feature, datasets.ClassLabel):
            for record in records:
                record[key] = _class_label(record[key], feature.names)
    return replace(table_of_records(records), notes=tuple(notes))


def _choose_split(splits: Collection[str], split: str | None, source: Any) -> tuple[str, list[str]]:
    """Return the split to read, and a note that names the others."""
    names = list(map(str, splits))
    if split and split not in names:
        raise InputError(f"{source} has no split '{split}'; choose {' or '.join(names)}.")
    split = split or next((n for usual in _SPLITS for n in names if n.lower() == usual), names[0])
    others = [name for name in names if name != split]
    return split, [f"from the split '{split}' and not {listed(others)}"] * bool(others)


def _check_all_used(folder: Path, files: list[str]) -> None:
    """Refuse a folder in which `datasets` would silently skip a data file."""
    used = {Path(file).resolve() for file in files}
    suffixes = _DATA_SUFFIXES | {file.suffix.lower() for file in used}
    for file in sorted(folder.rglob("*")):
        is_metadata = re.search(r"(^|/)(\.|__|dataset_info)", file.relative_to(folder).as_posix())
        if file.suffix.lower() in suffixes and file.resolve() not in used and not is_metadata:
            raise InputError(
                f"{file} would be left out of its folder's data set; pass one file, move this one "
                "out, or name the split to read with --split."
            )


def _folders(folder: Path) -> dict[str, Path]:
    return {child.name: child for child in _visible(folder) if child.is_dir()}


def _visible(folder: Path) -> list[Path]:
    children = sorted(folder.iterdir())
    return [
        child
        for child in children
        if not child.name.startswith(".") and child.name not in _SYSTEM_FILES
    ]


def _class_label(number: int | None, names: list[str]) -> NamedNumber | None:
    return None if number is None or number < 0 else NamedNumber(number, names[number], len(names))
