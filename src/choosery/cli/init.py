"""``choosery init``."""

from importlib.resources import files
from pathlib import Path

from choosery.cli.common import Json, emit
from choosery.errors import InputError
from choosery.runtime.writing import replacing


def init(folder: Path = Path(), /, *, json: Json = False) -> None:
    """Write a commented starter study, as study.toml.

    Parameters
    ----------
    folder
        Where to put it. It is made if need be.
    """
    study = write_starter(folder)
    emit(json, {"study": study}, f"Wrote {study}. Edit it, then: choosery design {study} --out design.csv")


def write_starter(folder: Path) -> Path:
    """Write the starter study, but never over a study of the user's own."""
    target, starter = folder / "study.toml", files("choosery.cli").joinpath("starter.toml").read_bytes()
    if target.is_file() and target.read_bytes() != starter:
        raise InputError(f"{target}: holds a study already, which is left as it is. Choose another folder.")
    with replacing(target) as draft:
        draft.write_bytes(starter)
    return target
