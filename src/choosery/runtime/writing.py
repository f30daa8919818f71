"""Write files so that a failure or Ctrl-C leaves the earlier version whole."""

import os
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from choosery.errors import InputError

_DRAFT = ".choosery-draft-"
_ABANDONED_SECONDS = 24 * 3600

_draft_folders: set[Path] = set()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft path with the same suffix; it becomes ``path`` only if the block succeeds.

    The draft has a hidden folder to itself, in which a writer may keep other temporary files.
    If the process is killed, a later write clears that folder away.
    """
    target = Path(path).resolve()
    prefix = f"{_DRAFT}{zlib.crc32(os.fsencode(target.name)):08x}-"
    folder = target.with_name(prefix + os.urandom(6).hex())
    draft = folder / f"draft{target.suffix}"
    check_writable(path)
    earlier, version = _earlier_drafts(target.parent, prefix), _version(target)
    _draft_folders.add(folder)
    try:
        folder.mkdir(parents=True)
        yield draft
        with draft.open("rb+") as file:
            # Otherwise a power cut can leave an empty file, and a full network disk goes unnoticed.
            os.fsync(file.fileno())
        if target.exists():
            # A file that was made private stays so.
            shutil.copymode(target, draft)
        draft.replace(target)
        for each in earlier:
            shutil.rmtree(each, ignore_errors=True)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and _version(target) not in (None, version):
            return  # A later write of this file has finished first, and cleared this draft away.
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Close it in other programs, free some space, or choose another place."
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _draft_folders.discard(folder)


def _earlier_drafts(parent: Path, prefix: str) -> list[Path]:
    """Those that a new file makes needless: any of the same file, and others that were left long ago."""
    found = []
    for folder in parent.glob(f"{_DRAFT}*"):
        with suppress(OSError):
            if folder.name.startswith(prefix) or folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                found.append(folder)
    return found


def _version(target: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = target.stat()
        return status.st_ino, status.st_mtime_ns
    return None


def discard_drafts() -> None:
    """For a process that must end without unwinding."""
    for folder in _draft_folders.copy():
        shutil.rmtree(folder, ignore_errors=True)


def check_writable(path: str | Path, *inputs: str | Path | None) -> None:
    """Refuse, before long work starts, an output that cannot be written or that is one of the inputs."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is a folder or a device. Give the name of a file.")
    if any(source and target == Path(source).resolve() for source in inputs):
        raise InputError(f"{path}: this command also uses that file. Give the output another name.")
    folder = next(parent for parent in target.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{path}: cannot be written, as {folder} is not a writable folder. Choose another.")
