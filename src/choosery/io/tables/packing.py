"""Files as bytes: opened with a clear error, and unpacked no further than the limit."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from choosery.errors import InputError, LimitError

MOST_BYTES = 2**30
PACKED = (".gz", ".bz2", ".xz")
_CHUNK = 2**24
# By their first bytes, since R packs its files in any of these ways under one ending.
_UNPACKERS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\0",): lzma.open,
}


def format_of(path: str | Path) -> str:
    """The ending that names the format: .csv for data.csv.gz."""
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in PACKED else name).suffix


@contextmanager
def opening(path: Path) -> Iterator[None]:
    try:
        check_size(path, path.stat().st_size)
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}). Check the path.") from None


def unpacked(path: Path) -> bytes:
    with opening(path), path.open("rb") as file:
        unpacker = next((each for marks, each in _UNPACKERS.items() if file.peek(10).startswith(marks)), None)
        if unpacker is None:
            return file.read()
        chunks = []
        try:
            with unpacker(file) as stream:
                while chunk := stream.read(_CHUNK):
                    chunks.append(chunk)
                    check_size(path, stream.tell())
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{path}: is damaged or cut short ({error}). Copy or save it again.") from None
        return b"".join(chunks)


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise LimitError(
            f"{path}: holds over {MOST_BYTES // 2**30} GB. Remove the columns that are not needed."
        )
