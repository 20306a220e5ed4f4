"""Data sets of several files: on the hub, from `save_to_disk`, or with a folder for each class."""

from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError, first_line, warn
from causalconcept.reading import limits
from causalconcept.reading.decoding import read_text
from causalconcept.reading.json_tables import table_of_records
from causalconcept.reading.labels import NamedNumber
from causalconcept.reading.table import Table

_SPLITS = ("test", "validation", "train", "dev", "val", "valid")


def read_class_folders(folder: Path, split: str | None, encoding: str | None) -> Table | None:
    """Read each file as one text, labelled with its folder's name. None for another layout."""
    folders = {child.name: child for child in _visible(folder) if child.is_dir()}
    if splits := [name for name in folders if name in _SPLITS]:
        if not any(child.is_dir() for name in splits for child in _visible(folders[name])):
            return None
        chosen = folders[_choose_split(folders if split in folders else splits, split, folder)]
        folders = {child.name: child for child in _visible(chosen) if child.is_dir()}
    entries = [(name, entry) for name, inner in folders.items() for entry in _visible(inner)]
    files = [(name, entry) for name, entry in entries if entry.is_file()]
    # 20 Newsgroups' files have no ending.
    texts = [(name, file) for name, file in files if file.suffix.lower() in (".txt", "")]
    if 2 * len(texts) <= len(files):
        return None
    if others := sorted(set(entries) - set(texts)):
        warn(
            f"{len(others)} files or folders, such as {others[0][1]}, were left out; to read one, "
            "save it as a .txt file directly in its class's folder."
        )
    limits.check_rows(len(texts), folder)
    limits.check_size(sum(file.stat().st_size for _, file in texts), folder)
    rows, encodings = [], Counter[str]()
    for name, file in texts:
        decoded = read_text(file, encoding)
        rows.append([decoded.text, name])
        encodings[decoded.encoding.split()[0]] += 1
    return Table(["text", "label"], rows, encoding=" and ".join(dict(encodings.most_common(3))))


def read_data_set(name: str, subset: str | None, split: str | None) -> Table:
    """Read one split of what the library `datasets` loads from the hub or from a folder."""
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
            splits = saved if isinstance(saved, dict) else {split or "train": saved}
        else:
            splits = datasets.load_dataset(name, subset, streaming=True)
        chosen = splits[_choose_split(splits, split, name)]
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
                record[key] = _class(record[key], feature.names)
    return table_of_records(records)


def _choose_split(splits: Collection[str], split: str | None, source: Any) -> str:
    if split and split not in splits:
        raise InputError(f"{source} has no split '{split}'; choose {' or '.join(splits)}.")
    return split or next(name for name in (*_SPLITS, *splits) if name in splits)


def _visible(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if not child.name.startswith((".", "__")))


def _class(number: int | None, names: list[str]) -> NamedNumber | None:
    return None if number is None or number < 0 else NamedNumber(number, names[number], len(names))
