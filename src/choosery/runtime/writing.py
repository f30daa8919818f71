"""Write files so that a failure or Ctrl-C leaves the earlier version whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from choosery.errors import InputError

_draft_folders: set[Path] = set()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft path with the same suffix; it becomes ``path`` only if the block succeeds.

    The draft has a hidden folder to itself, in which a writer may keep other temporary files.
    """
    target = Path(path).resolve()
    folder = target.with_name(f".{os.urandom(6).hex()}")
    draft = folder / f"draft{target.suffix}"
    check_writable(path)
    _draft_folders.add(folder)
    try:
        folder.mkdir(parents=True)
        yield draft
        if target.exists():
            # A file that was made private stays so.
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Close it in other programs, free some space, or choose another place."
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _draft_folders.discard(folder)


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
