"""The decorators that compile kernels, with a cache that notices changes in their helpers."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add only: other fast-math flags would lose infinities and NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_KERNEL_IMPORT = re.compile(r"^from choosery\.kernels\.([\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    folder = _cache_folder(Path(function.__code__.co_filename))
    usual = numba.config.CACHE_DIR
    # numba reads this setting only while decorating.
    numba.config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It may allocate."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Compile a large helper once, free of reference counting. It cannot make or return arrays."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a hot helper into its callers, free of reference counting. It cannot make or return arrays."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, _nrt=False, **_OPTIONS)(function)


@cache
def _cache_folder(source: Path) -> Path | None:
    """A folder named after the module and all that it imports, or None if it cannot be written."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_with_imports(source))))
    root = Path(os.environ.get("CHOOSERY_CACHE") or user_cache_path("choosery"))
    folder = root / f"{source.stem}-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


@cache
def _with_imports(source: Path) -> frozenset[Path]:
    names = _KERNEL_IMPORT.findall(source.read_text(encoding="utf-8"))
    imported = (Path(__file__).parent.joinpath(*name.split(".")).with_suffix(".py") for name in names)
    return frozenset({source}).union(*map(_with_imports, imported))
