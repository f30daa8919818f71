"""Write the reference pages and the JSON schema from the code: ``python -m tools.reference``."""

import dataclasses
import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import choosery
from choosery.cli import COMMANDS, application
from choosery.core.settings.study import StudySettings
from tools.limits import limits_page

DOCS = Path(__file__).parents[1] / "docs"
_KINDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "table"}
_STUDY_INTRODUCTION = """# Study file

A study is one TOML file; `choosery init` writes a commented one. Everything is matched by name, and an
unknown key is an error that suggests the nearest one. Editors can check a file against
[the JSON schema](study.schema.json). Sizes and counts have [limits](limits.md).

| Coefficient | Name |
| --- | --- |
| A linear attribute | `price` |
| A level; dummy coding leaves out the first, and effects coding the last | `seat.wide` |
| An attribute of one alternative | `time.bus` |
| An interaction | `price:seat.wide` |
| A constant | `constant.train` |
| A measure of complexity | `complexity.tradeoffs` |
"""


def schema() -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | StudySettings.model_json_schema() | {"title": "A choosery study"}


def study_page() -> str:
    whole = schema()
    return "\n".join([_STUDY_INTRODUCTION, *_tables(whole, "", whole["$defs"])])


def _tables(table: dict[str, Any], path: str, known: dict[str, Any]) -> Iterator[str]:
    keys = dict(table.get("properties", {}))
    if isinstance(table.get("additionalProperties"), dict):
        keys["COEFFICIENT"] = table["additionalProperties"]
    yield f"## `[{path}]`\n" if path else "## Top level\n"
    if path and "description" in table:
        yield _one_line(table["description"]) + "\n"
    yield "| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |"
    for key, field in keys.items():
        default = field.get("default")
        shown = "" if default in (None, [], {}, "") else f"`{json.dumps(default, ensure_ascii=False)}`"
        shown = "required" if key in table.get("required", ()) else shown
        yield f"| `{key}` | {_kind(field)} | {shown} | {_one_line(field.get('description', ''))} |"
    yield ""
    for key, field in keys.items():
        for suffix, name in _nested(field):
            yield from _tables(known[name], f"{path}.{key}{suffix}".lstrip("."), known)


def _nested(field: Any, suffix: str = "") -> Iterator[tuple[str, str]]:
    if not isinstance(field, dict):
        return
    if "$ref" in field:
        yield suffix, field["$ref"].rpartition("/")[2]
    for option in field.get("anyOf", ()):
        yield from _nested(option, suffix)
    yield from _nested(field.get("items"), suffix)
    yield from _nested(field.get("additionalProperties"), f"{suffix}.NAME")


def _kind(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return " or ".join(
            dict.fromkeys(_kind(each) for each in field["anyOf"] if each.get("type") != "null")
        )
    if "enum" in field:
        return ", ".join(f"`{json.dumps(option)}`" for option in field["enum"])
    kind = field.get("type", "object")
    bounds = f", {field['minimum']:,} to {field['maximum']:,}" if {"minimum", "maximum"} <= set(field) else ""
    return "list" if kind == "array" else _KINDS.get(kind, kind) + bounds


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|").replace("``", "`")


def api_page() -> str:
    introduction = (
        "# Python reference\n\nWherever a table is asked for, a pandas table or the path of a file will do.\n"
    )
    return "\n".join([introduction, *_entries(choosery), *_entries(choosery.learning)])


def _entries(package: ModuleType) -> Iterator[str]:
    yield f"## `{package.__name__}`\n"
    for name in sorted(package.__all__, key=lambda name: (name[0].isupper(), name)):
        thing = getattr(package, name)
        if callable(thing):
            yield from _entry(f"### `{name}`", name, thing)
            if inspect.isclass(thing):
                yield from _members(thing)


def _entry(heading: str, name: str, thing: Any) -> Iterator[str]:
    yield f"{heading}\n"
    if inspect.isfunction(thing):
        yield f"```text\n{name}{_signature(thing)}\n```\n"
    if thing.__doc__ and not thing.__doc__.startswith(f"{name}("):
        yield inspect.cleandoc(thing.__doc__).replace("``", "`") + "\n"


def _signature(function: Any) -> str:
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return str(inspect.Signature(bare))


def _members(kind: type) -> Iterator[str]:
    """Fields and methods. Fields' docstrings exist only in the source."""
    notes = dict(re.findall(r'^    (\w+): .*\n    """((?s:.*?))"""', inspect.getsource(kind), re.MULTILINE))
    rows = []
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        plain = isinstance(field.default, str | int | float)
        rows.append((f"{field.name} = {field.default!r}" if plain else field.name, notes.get(field.name, "")))
    for name, member in dict(vars(kind)).items():
        function = getattr(kind, name, None)
        is_property = hasattr(member, "fget") or hasattr(member, "attrname")
        if not name.startswith("_") and (is_property or inspect.isroutine(function)) and member.__doc__:
            rows.append((name if is_property else name + _signature(function), member.__doc__))
    if rows:
        yield "\n".join(f"- `{name}`{': ' * bool(note)}{_one_line(note)}" for name, note in rows) + "\n"


def commands_page() -> str:
    introduction = """# Commands

With `--json`, a command prints one object on standard output; progress and messages go to standard error.
A failed command leaves earlier output files as they were.

| Exit status | Meaning |
| --- | --- |
| 0 | Done. |
| 2 | Bad input. One message names the file, the place and the remedy. |
| 3 | The result was written but must not be trusted: it did not converge, or `walk` missed something. |
| 130 | Stopped by Ctrl-C. It is 0 if `design` wrote its best so far, or if `serve` had several workers. |
| 141 | Its output was piped to a program, such as `head`, that stopped reading. |

Kernels are compiled on first use and kept in the user's cache folder, or in `CHOOSERY_CACHE` if that is set.
"""
    app, lines = application(), [introduction]
    for name in COMMANDS:
        for words in [[name, inner] for inner in app[name] if inner[0] != "-"] or [[name]]:
            lines.append(f"## `choosery {' '.join(words)}`\n\n```text\n{_help(app, words)}\n```\n")
    return "\n".join(lines)


def _help(app: Any, words: list[str]) -> str:
    from rich.console import Console

    console = Console(width=100, color_system=None)
    with console.capture() as captured:
        app.help_print(words, console=console)
    return "\n".join(line.rstrip() for line in captured.get().strip().splitlines())


def pages() -> dict[Path, str]:
    return {
        DOCS / "reference" / "study-file.md": study_page(),
        DOCS / "reference" / "study.schema.json": json.dumps(schema(), indent=1, ensure_ascii=False) + "\n",
        DOCS / "reference" / "python.md": api_page(),
        DOCS / "reference" / "commands.md": commands_page(),
        DOCS / "reference" / "limits.md": limits_page(schema()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
