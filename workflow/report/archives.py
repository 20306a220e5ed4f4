"""A published stage's records, as one archive."""

import io
import json
import lzma
import tarfile
from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.writing.files import atomic
from workflow.jobs.records import Record, parse_record


def archive_file(run: Path, stage: str) -> Path:
    return run / "records" / f"{stage}.tar.xz"


def write_archive(file: Path, records: dict[str, Record]) -> None:
    """The same records give the same bytes."""
    with atomic(file) as draft, tarfile.open(draft, "w:xz") as archive:
        for name, record in records.items():
            text = json.dumps(record, indent=1, ensure_ascii=False).encode() + b"\n"
            member = tarfile.TarInfo(f"{name}.json")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))


def read_archive(file: Path) -> dict[str, Record]:
    try:
        with tarfile.open(file) as archive:
            return {
                Path(member.name).stem: parse_record(stream.read(), f"{member.name} in {file}")
                for member in archive
                if (stream := archive.extractfile(member))
            }
    except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
        raise InputError(f"The archive {file} is damaged; restore it from git.") from error
