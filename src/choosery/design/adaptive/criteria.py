"""What the next task should achieve, given a person's answers so far."""

import numpy as np

from choosery.core.model import Coded
from choosery.core.population import Population
from choosery.core.study import Study
from choosery.design.adaptive.posterior import Draws, PosteriorSampler
from choosery.design.adaptive.units import taste_metric
from choosery.errors import InputError
from choosery.kernels.adaptive.gains import Aim
from choosery.kernels.adaptive.posterior import curvature_roots
from choosery.kernels.lanes import WIDTH, in_lanes

_USUAL_DRAWS = {"variance": 512, "d-error": 128}
_NO_TARGET, _NO_ROOTS = np.empty((0, 0, WIDTH), np.float32), np.empty((0, 0, 0, WIDTH), np.float32)


class AdaptiveCriterion:
    """The study's criterion, under one prior."""

    def __init__(self, study: Study, prior: Population, seed: int) -> None:
        model, experiment, settings = study.model, study.experiment, study.settings.adaptive
        prior = prior.only(model.names)
        if not prior.total_covariance.diagonal()[: len(model.terms)].any():
            raise InputError(
                f"{study.source}, prior: every taste is held known, so there is nothing to adapt to. "
                "Give the tastes an sd, the spread between people."
            )
        self._model, self._published = model, settings.criterion == "d-error"
        self._sampler = PosteriorSampler(
            model, prior, settings.draws or _USUAL_DRAWS[settings.criterion], seed
        )
        self._metric = taste_metric(model, prior).astype(np.float32)
        opt_out = experiment.labels.index(experiment.opt_outs[0]) if experiment.rules.dual_response else -1
        self._constants = model.signs, model.numeraire, opt_out

    def aim(self, coded: Coded, chosen: np.ndarray, rng: np.random.Generator) -> Aim:
        evidence = self._sampler.evidence(coded, chosen)
        draws = self._sampler.draws(evidence, rng)
        if not self._published:
            return Aim(self._gamma(draws), draws.weight, self._target(draws), _NO_ROOTS, *self._constants)
        roots, log_determinants = curvature_roots(evidence, draws.latent)
        d_errors = np.exp(-log_determinants / roots.shape[1])
        weight = np.where(d_errors > 0, draws.weight * d_errors, 0)
        return Aim(self._gamma(draws), weight, _NO_TARGET, roots, *self._constants)

    def _gamma(self, draws: Draws) -> np.ndarray:
        if not self._model.signs.any():
            return draws.latent
        return in_lanes(self._model.coefficients(draws.rows()[0]), np.float32)

    def _target(self, draws: Draws) -> np.ndarray:
        """The tastes alone, by how much they matter. θ counts only as far as it helps to learn them."""
        weight = draws.weight[:, None]
        tastes = self._metric @ draws.latent[:, : self._metric.shape[1]]
        return (tastes - (tastes * weight).sum(axis=(0, 2), keepdims=True)) * weight
