"""Which changes to a study are wording, and which would change what the answers mean."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from choosery.core.expressions import names_in
from choosery.core.settings.attributes import COVARIATE_WORDING, AlternativeSettings
from choosery.core.settings.phrases import ChoicePhrases, PickPhrases, TrialPhrases
from choosery.core.settings.shorthands import ITEM
from choosery.core.study import Study
from choosery.survey.images import Image, read_images, read_logo, read_page_images
from choosery.survey.questionnaire.items import study_items
from choosery.survey.questionnaire.study_keys import ATTRIBUTE_WORDING, SHAPED, WORDED, leaves
from choosery.survey.questionnaire.variants import Cell, Variants, assigned

_LONGEST_VALUE = 80
BUILT_IN = "built_in_phrases"
"""Where a stored wording lists the phrases that the study did not give."""


def design_changes(fielded: Study, study: Study) -> list[str]:
    """Each difference that matters, as "key was ... and is now ...", by the keys of the study file."""
    old, new = _essence(fielded), _essence(study)
    changes = list(_differences(old, new, ""))
    if fielded.experiment.items and study.experiment.items:
        changes = [each.replace(f"attributes.{ITEM}.levels", "the list of items") for each in changes]
    for key, before, after in (
        ("attributes", fielded.experiment.names, study.experiment.names),
        ("alternatives", fielded.experiment.labels, study.experiment.labels),
        ("survey.pages", list(fielded.settings.survey.pages), list(study.settings.survey.pages)),
        ("arms", list(fielded.settings.arms), list(study.settings.arms)),
    ):
        if set(before) == set(after):
            changes += _differences(before, after, f"the order of {key}")
    kept = Variants(study).languages
    return changes + [
        f"the language {tag} was removed"
        for tag in Variants(fielded).languages
        if fielded.settings.languages and tag not in kept
    ]


def is_only_the_model(study: Study, changes: list[str]) -> bool:
    """Whether these changes leave the stored tasks as they are, and bear only on their analysis."""
    fixed = all(each.settings.design.kind == "homogeneous" for each in Variants(study).designs.values())
    # Arms and the language become covariates when the model names them, and nobody is asked for those.
    free = ("model.", *(f"covariates.{name}{after}" for name in assigned(study) for after in ". "))
    return fixed and all(each.startswith(free) for each in changes)


def as_worded(variants: Mapping[tuple[Cell, str], Study]) -> dict[str, Any]:
    """The tables of the study, which is the first, with default phrases written out and images' digests."""
    study, *others = variants.values()
    tables, own = study.to_dict(), read_images(study)
    for_tasks = PickPhrases if study.model.response.has_later_picks else ChoicePhrases
    used = set((TrialPhrases if study.settings.lotteries else for_tasks).model_fields)
    for (cell, tag), each in variants.items():
        if not cell:
            section, phrases = (
                tables if each is study else tables["languages"][tag],
                each.settings.survey.phrases,
            )
            section.setdefault("survey", {})["phrases"] = phrases.model_dump(include=used)
            section[BUILT_IN] = phrases.model_dump(exclude=phrases.model_fields_set)
    for (attribute, level), image in own.items():
        tables["attributes"][attribute]["images"][level] += _digest(image)
    if logo := read_logo(study):
        tables["survey"]["look"]["logo"] += _digest(logo)
    further = read_page_images(study)
    for each in others:
        further |= read_page_images(each)
        further |= {
            each.settings.attributes[a].images[level]: image
            for (a, level), image in read_images(each).items()
        }
        further |= {str(each.settings.survey.look.logo): logo} if (logo := read_logo(each)) else {}
    return tables | {"images": {file: _digest(image).strip(" ()") for file, image in further.items()}}


def _digest(image: Image) -> str:
    return f" (SHA-256 {hashlib.sha256(image.content).hexdigest()[:16]})"


def wording_of(tables: dict[str, Any]) -> dict[str, str]:
    """Each text that respondents read, by its dotted key in the study's tables."""
    return {
        ".".join(key): text if isinstance(text, str) else _brief(text) for key, text in leaves(tables, WORDED)
    }


def _essence(study: Study) -> dict[str, Any]:
    settings, survey = study.settings, study.settings.survey
    for_reports: Any = {"covariates": {"__all__": COVARIATE_WORDING}, "model": {"labels", "numeraires"}}
    # The file's problems are compared, and not its name.
    for_games = {"lotteries": {"file", "labels"}, "bonus": {"unit"}}
    shaping = {"covariates", "model", "design", "adaptive", "prior", *for_games}
    essence = settings.model_dump(mode="json", include=shaping, exclude=for_reports | for_games)
    for key in "attributes", "alternatives":
        parts = getattr(settings, key).items()
        essence[key] = {name: part.model_dump(mode="json", exclude=ATTRIBUTE_WORDING) for name, part in parts}
    plain = AlternativeSettings().model_dump(mode="json", exclude=ATTRIBUTE_WORDING)
    essence["alternatives"] = {name: part for name, part in essence["alternatives"].items() if part != plain}
    essence["arms"] = {
        factor: {
            name: {".".join(key): value for key, value in leaves(arm, SHAPED)} for name, arm in arms.items()
        }
        for factor, arms in settings.arms.items()
    }
    flow = survey.model_dump(include={"practice", "shuffle", "repeated_tasks", "attention_tasks"})
    flow["look"] = survey.look.model_dump(include={"shuffle_attributes"})
    flow["pages"] = {name: page.model_dump(exclude={"title", "text"}) for name, page in survey.pages.items()}
    flow["questions"] = {}
    # Options may be listed in another order, unless a condition may compare them by it.
    rules = [page.show_if or "" for page in survey.pages.values()]
    rules += [question.show_if or "" for question in survey.questions.values()]
    ranked = {name for rule in rules if re.search("[<>]", rule) for name in names_in(rule)}
    for item in study_items(study):
        given = item.settings.model_dump(include={"when", "scale", "other", "shuffle", "show_if", "tries"})
        lists = {
            key: sorted(getattr(item.settings, key) or ())
            for key in ("rows", "exclusive", "pinned", "correct")
        }
        in_order = sorted(item.options) if ranked.isdisjoint(item.keys) else list(item.options)
        options = {"options": [] if item.settings.scale else in_order}
        flow["questions"][item.name] = {"kind": item.kind} | options | given | lists
    return essence | {"survey": flow}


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
