"""Where the mean and its covariates' shifts lie in a vector of parameters."""

import numpy as np

from choosery.core.fit import PopulationDraws
from choosery.estimate.scaling import Scaled


class MeanLayout:
    """The latent means come first, then each covariate's shift of the coefficients that are not common."""

    def __init__(self, scaled: Scaled) -> None:
        model = scaled.model
        self.design = np.column_stack([np.ones(len(scaled.explanatory)), scaled.explanatory])
        """[person, 1 + explanatory column]."""
        self.random = model.random
        self.free = np.vstack([np.ones_like(model.random), *[model.random] * scaled.explanatory.shape[1]])
        suffixes = ["", *(f" by {name}" for name in model.explanatory_names)]
        self.names = [model.names[k] + suffixes[row] for row, k in np.argwhere(self.free)]

    def coefficients(self, parameters: np.ndarray) -> np.ndarray:
        """[draw, design column, coefficient], from ``parameters`` [draw, parameter]."""
        coefficients = np.zeros((len(parameters), *self.free.shape))
        coefficients[:, self.free] = parameters[:, : len(self.names)]
        return coefficients

    def population(self, parameters: np.ndarray, **parts: np.ndarray) -> PopulationDraws:
        """One class with these means and shifts, and with no spread or nests unless ``parts`` gives them."""
        coefficients = self.coefficients(parameters)
        draws, columns, size = coefficients.shape
        absent = {"covariance": np.zeros((draws, size, size)), "nesting": np.empty((draws, 0))}
        mean, shift, membership = coefficients[:, :1], coefficients[:, 1:], np.zeros((draws, columns, 1))
        return PopulationDraws(mean=mean, shift=shift, membership=membership, **absent | parts)

    def scores(self, latent: np.ndarray, person: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[unit, parameter], from the ``latent`` scores [unit, coefficient] of units with these people."""
        shifts = [latent[:, self.random] * column[person, None] for column in self.design.T[1:]]
        return np.hstack([latent, *shifts]) if shifts else latent
