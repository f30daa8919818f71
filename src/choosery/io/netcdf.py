"""The NetCDF files of saved fits: sealed with a checksum, and marked with their format and its version."""

import io
import json
import mmap
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np

from choosery.errors import InputError, LimitError
from choosery.runtime.writing import replacing

MOST_BYTES = 16 * 2**30
# After the NetCDF content, where its readers do not look: this mark, and the content's CRC-32 in hexadecimal.
_SEAL = b"choosery crc32 "
_SEAL_BYTES = len(_SEAL) + 8


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    command: str
    """The one that writes it."""

    @contextmanager
    def writing(self, path: str | Path) -> Iterator[Any]:
        # HDF5 crashes the process when a disk fills under it, so it writes to memory.
        content = io.BytesIO()
        with h5netcdf.File(content, "w") as file:
            file.attrs.update(
                format=self.name,
                format_version=self.version,
                inference_library="choosery",
                inference_library_version=version("choosery"),
            )
            yield file
        with replacing(path) as draft, draft.open("wb") as out:
            out.write(content.getbuffer())
            out.write(_seal(content.getbuffer()))

    @contextmanager
    def reading(self, path: str | Path) -> Iterator[tuple[Any, bool]]:
        """The file, and whether it was sealed. Any fault in reading it is reported as damage."""
        try:
            sealed = _check_seal(Path(path))
            with h5netcdf.File(Path(path), "r", decode_vlen_strings=True) as file:
                self._check(file, path)
                yield file, sealed
        except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
            if isinstance(error, OSError) and error.errno:
                raise InputError(
                    f"{path}: cannot be read ({os.strerror(error.errno)}). Check the path."
                ) from None
            raise InputError(
                f"{path}: is not a saved fit, or is damaged. Give a file that {self.command} wrote, "
                "or copy or fit it again."
            ) from error

    def _check(self, file: Any, path: str | Path) -> None:
        if (name := str(file.attrs.get("format"))) != self.name:
            other = (
                "holds another kind of fit"
                if name.startswith("choosery")
                else "was written by another program"
            )
            raise InputError(f"{path}: {other}. Give a file that {self.command} wrote.")
        if (found := file.attrs["format_version"]) > self.version:
            raise InputError(
                f"{path}: has format version {found}, and this release reads up to {self.version}. "
                "Upgrade choosery."
            )


def _seal(content: memoryview) -> bytes:
    return _SEAL + b"%08x" % zlib.crc32(content)


def _check_seal(path: Path) -> bool:
    """Whether the file has one. It is checked first, because HDF5 can crash or hang on a damaged file."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        seal = whole[-_SEAL_BYTES:]
        if seal.startswith(_SEAL) and seal != _seal(memoryview(whole)[:-_SEAL_BYTES]):
            raise ValueError("the file's checksum differs")
    return seal.startswith(_SEAL)


def label(group: Any, **coordinates: np.ndarray | Sequence[str]) -> None:
    for name, labels in coordinates.items():
        group.dimensions[name] = len(labels)
        if isinstance(labels, np.ndarray):
            group.create_variable(name, (name,), data=labels)
        else:
            group.create_variable(name, (name,), h5py.string_dtype())[:] = np.array(labels, object)


def put_array(group: Any, name: str, dimensions: str, values: np.ndarray) -> None:
    for dimension, size in zip(dimensions.split(), values.shape, strict=True):
        if dimension not in group.dimensions:
            group.dimensions[dimension] = size
    # Chunks of about a megabyte, each with a checksum, so that damage is noticed instead of read as numbers.
    chunks = (min(len(values), 2**20 // values[:1].nbytes + 1), *values.shape[1:]) if values.size else True
    data = values.astype(np.int8) if values.dtype == bool else values
    group.create_variable(name, tuple(dimensions.split()), data=data, chunks=chunks, fletcher32=True)


def get_array(group: Any, name: str) -> np.ndarray:
    variable = group[name]
    if np.prod(variable.shape, dtype=float) * 8 > MOST_BYTES:
        raise LimitError(f"The fit's {name} is over {MOST_BYTES // 2**30} GB. Fit again with fewer draws.")
    return variable[...]


def as_json(value: Any) -> str:
    return json.dumps(value, default=lambda each: each.tolist() if hasattr(each, "tolist") else str(each))
