"""Which changes to a study are wording, and which would change what the answers mean."""

from collections.abc import Iterator
from typing import Any

from choosery.core.study import Study
from choosery.survey.questions import study_items

_WORDING = {"label", "labels", "unit", "help", "images"}
_LONGEST_VALUE = 80


def design_changes(fielded: Study, study: Study) -> list[str]:
    """Each difference that matters, as "key was ... and is now ..."."""
    return list(_differences(_essence(fielded), _essence(study), ""))


def _essence(study: Study) -> dict[str, Any]:
    settings, experiment = study.settings, study.experiment
    essence = settings.model_dump(mode="json", exclude={"title", "data", "survey", "alternatives"})
    for key, parts in ("attributes", settings.attributes), ("alternatives", experiment.alternatives):
        essence[key] = {name: part.model_dump(mode="json", exclude=_WORDING) for name, part in parts.items()}
    order = {"the order of attributes": experiment.names, "the order of alternatives": experiment.labels}
    flow = settings.survey.model_dump(include={"practice", "shuffle", "repeated_tasks", "attention_tasks"})
    questions = {
        item.name: {"kind": item.kind, "options": sorted(item.options), "page": item.group}
        for item in study_items(study)
    }
    return essence | {"survey": flow | {"questions": questions}} | order


def _differences(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}" if key else name)
    elif old is None and new is not None:
        yield f"{key} was added"
    elif new is None and old is not None:
        yield f"{key} was removed"
    elif old != new:
        yield f"{key} was {_brief(old)} and is now {_brief(new)}"


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple):
        text = f"[{', '.join(map(_brief, value))}]"
    else:
        text = f"{value:g}" if isinstance(value, float) else str(value)
        text = text.lower() if isinstance(value, bool) else text
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"
