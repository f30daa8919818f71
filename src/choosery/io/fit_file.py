"""A saved fit: a NetCDF file that ArviZ opens. It holds arrays and JSON, never code."""

import json
import zlib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from choosery.core.fit import Fit, Individuals
from choosery.core.model import Model
from choosery.core.population import PopulationDraws
from choosery.core.study import Study
from choosery.core.tasks import Choices, Tasks
from choosery.io.kept_columns import kept_columns
from choosery.io.netcdf import Format, as_json, get_array, label, put_array
from choosery.io.tasks.levels import with_own_levels

FORMAT = Format("choosery fit", 3, "choosery fit")

_DETAILS = ("options", "seconds", "problems", "statistics", "notes", "cautions")


def save(fit: Fit, path: str | Path) -> Path:
    """Write a fit, with its study, answers and seed, to a NetCDF file that `load` and ArviZ open.

    Of the answers' other columns it keeps those that the study names, and the categories and numbers that
    describe people; never free text or outside ids. A measure of complexity that is a Python function is
    stored as a column of its values.
    """
    with FORMAT.writing(path) as file:
        _write_fit(file, fit)
    return Path(path)


def load(path: str | Path) -> Fit:
    """Read a fit that `save` or ``choosery fit`` wrote, in this or any earlier release."""
    with FORMAT.reading(path) as (file, sealed):
        if not sealed:
            _check_version_1(file.attrs)
        return _read_fit(file, Path(path))


def _check_version_1(attributes: Any) -> None:
    """It has no seal: only a checksum of these two texts, and HDF5's own on its arrays."""
    if attributes["checksum"] != zlib.crc32((attributes["study"] + attributes["details"]).encode()):
        raise ValueError("the checksum of the study and estimates differs")


def _write_fit(file: Any, fit: Fit) -> None:
    details = {name: getattr(fit, name) for name in _DETAILS} | {
        "parameters": _table_to_json(fit.parameters),
        "spread": _table_to_json(fit.spread),
        "tables": {title: _table_to_json(table) for title, table in fit.tables.items()},
    }
    file.attrs.update(
        method=fit.method,
        seed=fit.seed,
        verdict=fit.verdict,
        study=as_json(fit.study.to_dict()),
        details=as_json(details),
    )
    _write_population(file.create_group("posterior"), fit, fit.draws, fit.chains)
    _write_population(file.create_group("point_estimate"), fit, fit.point, 1)
    _write_answers(file.create_group("observed_data"), fit)
    if fit.individuals:
        _write_individuals(file.create_group("individuals"), fit, fit.individuals)


def _read_fit(file: Any, path: Path) -> Fit:
    study = Study.from_dict(json.loads(file.attrs["study"]), str(path), path.resolve().parent)
    details, choices = json.loads(file.attrs["details"]), _read_answers(file["observed_data"])
    individuals = None
    if "individuals" in file.groups:
        individuals = Individuals(
            *(get_array(file["individuals"], each.name) for each in fields(Individuals))
        )
    study = _with_money(with_own_levels(study, choices.tasks), choices)
    fit = Fit(
        study=study,
        choices=choices,
        used=get_array(file["observed_data"], "used").astype(bool),
        method=file.attrs["method"],
        options=details["options"],
        seed=int(file.attrs["seed"]),
        seconds=details["seconds"],
        problems=tuple(details["problems"]),
        point=_read_population(file["point_estimate"], study.model),
        draws=_read_population(file["posterior"], study.model),
        chains=file["posterior"].dimensions["chain"].size,
        parameters=_table_from_json(details["parameters"]),
        spread=_table_from_json(details["spread"]),
        individuals=individuals,
        statistics=details["statistics"],
        tables={title: _table_from_json(table) for title, table in details["tables"].items()},
        notes=tuple(details["notes"]),
        cautions=tuple(details.get("cautions", ())),
    )
    return _with_nest_rows(fit) if "nest_coefficient" in file["posterior"].variables else fit


def _with_nest_rows(fit: Fit) -> Fit:
    """Before version 3, each λ was only in a table of its own, and not among the coefficients."""
    names = pd.Index(fit.study.model.names, name="coefficient")
    nests = fit.tables["Nests"].rename("nest.{}".format)
    tables = {
        title: table.reindex(names) if table.index.equals(fit.parameters.index) else table
        for title, table in fit.tables.items()
    }
    return replace(fit, parameters=pd.concat([fit.parameters, nests]).reindex(names), tables=tables)


def _with_money(study: Study, choices: Choices) -> Study:
    """The study of a fit that may date from before money could be gained, and so lack ``model.money``.

    In willingness-to-pay space, price was then negative unless lognormal said otherwise, whatever its
    ``better``, and the other lognormal signs were those of the amounts of money.
    """
    model = study.model
    if model.settings.money or model.numeraire < 0:
        return study.with_money_from(choices)
    signs = model.lognormal_signs
    if signs[model.numeraire] <= 0:
        return study.with_money_sign(-1)
    lognormal = {
        model.names[k]: "positive" if signs[k] < 0 or k == model.numeraire else "negative"
        for k in np.flatnonzero(signs)
    }
    return study.changed(model={"lognormal": None}).changed(model={"lognormal": lognormal, "money": "gained"})


def _write_population(group: Any, fit: Fit, draws: PopulationDraws, chains: int) -> None:
    """Only the parts that the model has, so that ArviZ lists nothing empty."""
    model, classes = fit.study.model, draws.mean.shape[1]
    label(group, chain=np.arange(chains), draw=np.arange(len(draws) // chains), coefficient=model.names)

    def put(name: str, dimensions: str, values: np.ndarray) -> None:
        put_array(group, name, f"chain draw {dimensions}", values.reshape(chains, -1, *values.shape[1:]))

    if classes == 1:
        put("population_mean", "coefficient", draws.mean[:, 0])
    else:
        label(group, latent_class=np.arange(classes) + 1, predictor=("constant", *model.explanatory_names))
        put("class_mean", "latent_class coefficient", draws.mean)
        put("class_membership", "predictor latent_class", draws.membership)
    if draws.covariance.any():
        label(group, other_coefficient=model.names)
        mean, covariance = draws.moments()
        put("population_sd", "coefficient", np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)))
        put("population_covariance", "coefficient other_coefficient", covariance)
        if classes > 1:
            put("population_mean", "coefficient", mean)
            put("class_covariance", "latent_class coefficient other_coefficient", draws.covariance)
    if draws.shift.size:
        label(group, covariate=model.explanatory_names)
        put("covariate_shift", "covariate coefficient", draws.shift)


def _read_population(group: Any, model: Model) -> PopulationDraws:
    count = group.dimensions["chain"].size * group.dimensions["draw"].size

    def get(name: str, *absent: int) -> np.ndarray:
        if name not in group.variables and absent:
            return np.broadcast_to(0.0, (count, *absent))
        values = get_array(group, name)
        return values.reshape(count, *values.shape[2:])

    mean = get("class_mean") if "class_mean" in group.variables else get("population_mean")[:, None]
    size = mean.shape[2]
    shift = get("covariate_shift", 0, size)
    membership = get("class_membership", 1 + shift.shape[1], 1)
    covariance = get("population_covariance", size, size)[:, None]
    if "class_covariance" in group.variables:
        covariance = get("class_covariance")
    if "nest_coefficient" in group.variables:
        # Before version 3, only a logit had nests, and kept them apart.
        at, size = [model.blocks.nests.start] * len(model.settings.nests), len(model.names)
        mean, shift = np.insert(mean, at, get("nest_coefficient")[:, None], 2), np.insert(shift, at, 0.0, 2)
        covariance = np.broadcast_to(0.0, (count, 1, size, size))
    return PopulationDraws(mean, covariance, shift, membership)


def _write_answers(group: Any, fit: Fit) -> None:
    choices, tasks, model = fit.choices, fit.choices.tasks, fit.study.model
    label(group, person=choices.people, alternative=tasks.labels, attribute=fit.study.experiment.names)
    put_array(group, "attribute_value", "answer slot attribute", tasks.values)
    put_array(group, "available", "answer slot", tasks.available)
    put_array(group, "alternative_index", "answer slot", tasks.label)
    put_array(group, "chosen_slot", "answer", choices.chosen)
    put_array(group, "person_index", "answer", choices.person)
    put_array(group, "weight", "answer", choices.weight)
    put_array(group, "used", "answer", fit.used)
    context = kept_columns(fit.study, choices)
    if model.functions:
        measured = zip(model.measures, model.complexity(tasks).T, strict=True)
        context |= {name: column for name, column in measured if name in model.functions}
    # Users' column names need not be legal NetCDF names.
    columns = {}
    for n, (name, column) in enumerate(context.items()):
        columns[name] = {"dtype": column.dtype.str}
        if column.dtype.kind not in "biuf":
            column, distinct = pd.factorize(column)
            columns[name]["values"] = distinct.astype(str) if distinct.dtype.kind == "M" else distinct
        put_array(group, f"column_{n}", "answer", column)
    group.attrs["columns"] = as_json(columns)


def _read_answers(group: Any) -> Choices:
    context = {}
    for n, (name, kept) in enumerate(json.loads(group.attrs["columns"]).items()):
        column = get_array(group, f"column_{n}")
        if "values" in kept:
            column = np.array([*kept["values"], None], object)[column]
        context[name] = column.astype(kept["dtype"])
    tasks = Tasks(
        get_array(group, "attribute_value"),
        get_array(group, "available").astype(bool),
        get_array(group, "alternative_index"),
        tuple(get_array(group, "alternative")),
        context,
    )
    chosen, person, weight = (get_array(group, name) for name in ("chosen_slot", "person_index", "weight"))
    return Choices(tasks, chosen, person, tuple(get_array(group, "person")), weight)


def _write_individuals(group: Any, fit: Fit, individuals: Individuals) -> None:
    label(group, person=fit.choices.people, coefficient=fit.study.model.names)
    for name in "mean", "sd", "low", "high":
        put_array(group, name, "person coefficient", getattr(individuals, name))
    put_array(group, "draws", "sample person coefficient", individuals.draws)


def _table_to_json(table: pd.DataFrame) -> dict[str, Any]:
    columns = {str(name): column.tolist() for name, column in table.items()}
    return {"index_name": table.index.name, "index": table.index.tolist(), "columns": columns}


def _table_from_json(kept: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(kept["columns"], index=pd.Index(kept["index"], name=kept["index_name"]))
