"""A saved joint estimate: a NetCDF file that ArviZ opens. It holds arrays and JSON, never code."""

import json
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from choosery.io.netcdf import Format, as_json, get_array, label, put_array
from choosery.io.tables.reading import read_table
from choosery.learning.data.conditions import Factor, factor_values
from choosery.learning.data.trials import Trials, labelled
from choosery.learning.estimate.joint import JointFit
from choosery.learning.estimate.posterior import Posterior
from choosery.learning.estimate.structure import Structure
from choosery.learning.learners.catalogue import restored

FORMAT = Format("choosery learning fit", 1, "choosery learn fit --save")
_NAMES = "people", "problems", "groups", "options"
_POPULATION = {
    "means": ("latent_mean", "chain draw latent"),
    "covariances": ("latent_covariance", "chain draw personal personal_too"),
    "effects": ("latent_effect", "chain draw contrast latent"),
}


def save_fit(fit: JointFit, path: str | Path) -> Path:
    """Write a joint estimate, with its learner and trials, to a NetCDF file that `load_fit` and ArviZ open.

    Of the trials' other columns it keeps only the conditions and covariates that were fitted.
    """
    posterior, structure, trials = fit.posterior, fit.posterior.structure, fit.trials
    details = {
        "learner": fit.learner.settings(),
        "factors": list(map(asdict, structure.factors)),
        "sweeps": posterior.sweeps,
        "source": Path(trials.source).name,
    } | {name: getattr(trials, name) for name in _NAMES}
    with FORMAT.writing(path) as file:
        file.attrs.update(seed=fit.seed, verdict=" ".join(fit.verdict), details=as_json(details))
        group = file.create_group("posterior")
        chains, draws, _ = posterior.means.shape
        label(
            group,
            chain=np.arange(chains),
            draw=np.arange(draws),
            latent=[each.name for each in structure.latents],
        )
        for field, (name, dimensions) in _POPULATION.items():
            if (values := getattr(posterior, field)).size:
                put_array(group, name, dimensions, values)
        put_array(file.create_group("individuals"), "latents", "sample person latent", posterior.latents)
        _write_trials(file.create_group("observed_data"), trials, structure.factors)
    return Path(path)


def load_fit(path: str | Path) -> JointFit:
    """Read what `save_fit` or ``choosery learn fit --save`` wrote. A rule of your own needs no file."""
    with FORMAT.reading(path) as (file, sealed):
        if not sealed:
            raise ValueError("the file's end is missing")
        details, group = json.loads(file.attrs["details"]), file["posterior"]
        factors = tuple(
            Factor(**each | {key: tuple(each[key]) for key in ("traits", "levels", "centre")})
            for each in details["factors"]
        )
        means = get_array(group, "latent_mean")
        empty = {"covariances": (0, 0), "effects": (0, means.shape[2])}
        _, covariances, effects = [
            get_array(group, name) if name in group.variables else np.empty((*means.shape[:2], *empty[field]))
            for field, (name, _) in _POPULATION.items()
        ]
        latents, structure = (
            get_array(file["individuals"], "latents"),
            Structure(restored(details["learner"]), factors),
        )
        posterior = Posterior(
            structure, means, covariances, effects, latents, details["sweeps"], np.empty(0, int)
        )
        return JointFit(
            posterior, _read_trials(file["observed_data"], details, factors), int(file.attrs["seed"])
        )


def _write_trials(group: Any, trials: Trials, factors: tuple[Factor, ...]) -> None:
    for field in fields(Trials):
        if isinstance(values := getattr(trials, field.name), np.ndarray) and field.name != "file_row":
            put_array(group, field.name, "row option" if values.ndim == 2 else "row", values)
    for n, factor in enumerate(factors):
        put_array(group, f"factor_{n}", "row", factor_values(trials, factor))


def _read_trials(group: Any, details: dict[str, Any], factors: tuple[Factor, ...]) -> Trials:
    arrays = {
        field.name: get_array(group, field.name) for field in fields(Trials) if field.name in group.variables
    }
    arrays |= {name: arrays[name].astype(bool) for name in ("available", "counted") if name in arrays}
    trials = Trials(details["source"], *(tuple(details[name]) for name in _NAMES), **arrays)  # type: ignore[arg-type]
    table = trials.table()[["person", "problem", "trial"]]
    for n, factor in enumerate(factors):
        values = get_array(group, f"factor_{n}")
        table[factor.column] = labelled(factor.levels, values) if factor.levels else pd.Series(values)
    file = replace(read_table(table), source=trials.source)
    return replace(trials, file=file, file_row=np.arange(len(table)))
