"""A questionnaire to print for each version of a design, and a sheet for typing in the answers."""

import base64
import mimetypes
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from choosery.core.dual_response import DECLINED
from choosery.core.settings.phrases import filled
from choosery.core.settings.section import as_text
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.core.wording import headings, markdown
from choosery.design.evaluation import read_any_design
from choosery.errors import InputError, LimitError
from choosery.io.answers import answer_column
from choosery.io.tables import Source, read_table, write_table
from choosery.io.wide import numbered
from choosery.pages.document import templates
from choosery.runtime.writing import check_writable, replacing

MOST_PEOPLE = 100_000


def write_questionnaire(
    study: Study, design: Source, path: str | Path, sheet: str | Path | None = None, *, people: int = 200
) -> None:
    """Write every version as one HTML file to print, and a blank data-entry ``sheet`` for ``people``.

    `read_choices` reads the filled sheet, given the same design. One that holds answers is never replaced.
    """
    study, tasks = read_any_design(study, design)
    _check_printable(study, tasks)
    page = _page(study, tasks)
    check_writable(path)
    if sheet is not None:
        _check_blank(sheet)
        write_table(entry_sheet(study, tasks, people), sheet)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def entry_sheet(study: Study, design: Tasks, people: int) -> pd.DataFrame:
    """A row for each person, who take the versions in turn, and a column for each box that they tick."""
    if not 1 <= people <= MOST_PEOPLE:
        raise LimitError(f"people is {people:,}. Give from 1 to {MOST_PEOPLE:,}.")
    version = design.context["version"]
    order = np.argsort(version == 0, kind="stable")
    ends = ["", f"_{DECLINED}"] if study.experiment.rules.dual_response else [""]
    answers = [answer_column(version[t], design.context["task"][t]) + end for t in order for end in ends]
    keys = {"person": np.arange(1, people + 1), "version": np.resize(np.unique(version[version > 0]), people)}
    return pd.DataFrame(keys | dict.fromkeys([*study.settings.covariates, *answers], np.nan))


def _check_printable(study: Study, design: Tasks) -> None:
    rules, version = study.experiment.rules, design.context["version"]
    if any(attribute.settings.pivot for attribute in study.experiment.attributes):
        raise InputError(
            f"{study.source}: paper cannot pivot levels on each person. Use choosery serve instead."
        )
    if rules.kind == "sequential" and (version == version.max()).sum() < (rules.tasks or 0):
        raise InputError(
            f"{study.source}: paper cannot adapt to answers, and the design is only a first stage. "
            'Use choosery serve, or design again with kind = "homogeneous".'
        )


def _check_blank(sheet: str | Path) -> None:
    check_writable(sheet)
    if Path(sheet).exists():
        typed = read_table(sheet).without("person", "version")
        if any((typed.codes(name, False)[0] >= 0).any() for name in typed.columns):
            raise InputError(f"{sheet}: already holds answers. Move it, or give the new sheet another name.")


def _page(study: Study, design: Tasks) -> str:
    survey, version = study.settings.survey, design.context["version"]
    pictures = dict(_pictures(study))
    classes = {key: f"picture-{n}" for n, key in enumerate(pictures)}
    versions = []
    for v in np.unique(version[version > 0]):
        asked = [*np.flatnonzero(version == v), *np.flatnonzero(version == 0)]
        instructions = survey.instructions or filled(survey.phrases.instructions, total=len(asked))
        counts = (filled(survey.phrases.progress, number=n + 1, total=len(asked)) for n in range(len(asked)))
        tasks = [
            _task(study, design, t, classes) | {"count": count}
            for t, count in zip(asked, counts, strict=True)
        ]
        versions.append({"number": v, "instructions": Markup(markdown(instructions)), "tasks": tasks})
    return (
        templates()
        .get_template("questionnaire.html")
        .render(
            study=study,
            survey=survey,
            consent=Markup(markdown(survey.consent or "")),
            questions=list(_questions(study)),
            pictures=dict(zip(classes.values(), pictures.values(), strict=True)),
            versions=versions,
        )
    )


def _task(study: Study, design: Tasks, t: int, classes: dict[tuple[str, str], str]) -> dict[str, Any]:
    experiment, order = study.experiment, numbered(study, design.labels)
    options: list[dict[str, Any]] = [
        {"slot": design.labels.index(label), "heading": heading, "code": _code(order, label)}
        for label, heading in zip(order, headings(study, order), strict=True)
        if design.available[t, design.labels.index(label)]
    ]
    shown = [each for each in options if design.labels[each["slot"]] not in experiment.opt_outs]
    rows = []
    for attribute, values in zip(
        experiment.attributes, design.values[t, [o["slot"] for o in shown]].T, strict=True
    ):
        cells = [
            (study.settings.survey.phrases.not_shown, None)
            if np.isnan(value)
            else (attribute.shown(value), classes.get((attribute.name, attribute.level_of(value))))
            for value in values
        ]
        rows += [] if np.isnan(values).all() else [(attribute.label, cells)]
    column = answer_column(design.context["version"][t], design.context["task"][t])
    opt_outs = [] if experiment.rules.dual_response else options[len(shown) :]
    return {"column": column, "shown": shown, "opt_outs": opt_outs, "rows": rows}


def _code(order: list[str], label: str) -> str:
    """What to type for an alternative: its number, unless a name could be mistaken for one."""
    misleading = any(name.isdigit() and name != str(n) for n, name in enumerate(order, 1))
    return label if misleading else str(order.index(label) + 1)


def _questions(study: Study) -> Iterator[dict[str, Any]]:
    """The covariates, which the model needs."""
    for covariate in study.model.covariates:
        asked = study.settings.survey.questions.get(covariate.name)
        levels = [as_text(level) for level in covariate.levels]
        yield {
            "column": covariate.name,
            "text": (asked and asked.text) or covariate.name,
            "options": {level: asked.labels.get(level, level) if asked else level for level in levels},
        }


def _pictures(study: Study) -> Iterator[tuple[tuple[str, str], str]]:
    for attribute in study.experiment.attributes:
        for level, file in attribute.settings.images.items():
            place, kind = f"{study.source}, attributes.{attribute.name}.images", mimetypes.guess_type(file)[0]
            if not (kind or "").startswith("image/"):
                raise InputError(f"{place}: {file} is not an image. Give a PNG, JPEG or SVG file.")
            try:
                content = (study.folder / file).read_bytes()
            except OSError as error:
                raise InputError(
                    f"{place}: {file} cannot be read ({error.strerror}). Check the path."
                ) from None
            yield (attribute.name, level), f"data:{kind};base64,{base64.b64encode(content).decode()}"
