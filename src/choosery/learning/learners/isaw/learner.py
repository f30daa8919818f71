"""I-SAW behind the learners' protocol."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from choosery.kernels.lanes import WIDTH
from choosery.kernels.learning.model import MOST_MU, MU
from choosery.kernels.learning.panel import TrialPanel, add_chances, fill_fits, to_traits
from choosery.kernels.learning.play import replay
from choosery.learning.data.complete import why_incomplete, why_not_paired
from choosery.learning.data.conditions import Cells, cells_of
from choosery.learning.data.replays import Replay
from choosery.learning.data.trials import MISSED, Trials
from choosery.learning.learners.isaw.panel import is_affordable, mu_cuts, panel_of
from choosery.learning.learners.protocol import Pilot, Piloted
from choosery.learning.model import TRAITS, WIDER_MU, Model
from choosery.runtime.seeds import sobol_normals, stream
from choosery.runtime.work import checkpoint

_MEANINGS = {
    "epsilon": "the chance of exploring",
    "pi": "the tendency to inertia",
    "mu": "the size of the sample of past trials",
    "rho": "the chance of drawing the latest trial",
    "w": "the weight of the mean of all trials",
}
_HABIT = {"habit": "the chance that inertia repeats any earlier choice, and not just the last"}
# Each wider bound for a learnt range of μ, and how probable it must be that most people are at the last one.
_WIDER_MUS = (WIDER_MU, 0.1), (MOST_MU, 0.5)
# A few hundred draws cannot show that somebody never explores.
_LEAST_EXPLORING = 1e-4
_EVIDENCE_DRAWS = 8192


@dataclass(frozen=True, eq=False)
class ISawLikelihood:
    panel: TrialPanel
    places: np.ndarray
    """Where each scored choice lies along the panel's blocks and lanes."""

    def probabilities(self, values: Iterable[np.ndarray]) -> np.ndarray:
        total, draws = np.zeros((self.panel.facts.shape[1], WIDTH)), 0
        for draw in values:
            draws += 1
            checkpoint()
            add_chances(self.panel, np.ascontiguousarray(draw), _LEAST_EXPLORING, total)
        return total.ravel()[self.places] / draws


@dataclass(frozen=True, eq=False)
class ISaw:
    model: Model
    extended: bool = False
    """Ours, and not the published model: with habit, unseen payoffs and missed trials."""
    learns_mu: bool = False

    @property
    def name(self) -> str:
        return ("bisaw" if self.model.settings.memory else "isaw") + "-extended" * self.extended

    @property
    def meanings(self) -> dict[str, str]:
        return _MEANINGS | _HABIT if self.extended else _MEANINGS

    @property
    def personal(self) -> list[str]:
        return self.model.personal + list(_HABIT) * self.extended

    @property
    def latents(self) -> list[str]:
        return self.personal + self.model.latents[len(self.model.personal) :]

    @property
    def signs(self) -> np.ndarray:
        if not self.extended:
            return self.model.signs
        signs = np.pad(self.model.signs, [(0, 0), (0, 1)])
        return np.insert(signs, len(self.model.personal), np.eye(len(self.meanings))[-1], axis=0)

    @property
    def bounds(self) -> np.ndarray:
        return np.vstack([self.model.bounds, *[(0.0, 1.0)] * self.extended])

    def unsuited(self, trials: Trials) -> str:
        return why_not_paired(trials) or ("" if self.extended else why_incomplete(trials))

    def prepared(self, trials: Trials, pilot: Pilot) -> "ISaw":
        """A tie maps one trait's range onto another's, so those ranges are first learnt without it."""
        model, ties = self.model, self.model.settings.tied
        tied = {*ties, *(leader.removeprefix("-") for leader in ties.values())}
        if learnt := [trait for trait in model.learnt if trait in tied and trait != "mu"]:
            ends = np.quantile(
                pilot(replace(self, model=model.but(tied={}))).traits, [0.01, 0.99], axis=(0, 1)
            ).T
            ranges = dict(
                zip(self.meanings, np.add(ends, [-0.005, 0.005]).round(3).clip(0, 1).tolist(), strict=True)
            )
            model = model.but(**{trait: tuple(ranges[trait]) for trait in learnt})
        if "mu" in model.settings.shared and "mu" not in tied and len(self.latents) > 1:
            model = replace(self, model=model)._with_best_mu(trials, pilot)
        return replace(self, model=model.for_estimation(), learns_mu="mu" in model.learnt)

    def widened(self, trials: Trials, means: Callable[[], np.ndarray]) -> "ISaw | None":
        wider = [each for each in _WIDER_MUS if each[0] > self.model.mus[-1]]
        if not (self.learns_mu and wider and self._crowding(means()) > wider[0][1]):
            return None
        model = self.model.but(mu=(1, wider[0][0]))
        return replace(self, model=model) if is_affordable(trials, model) else None

    def caution(self, means: np.ndarray) -> str:
        capped = "mu" in self.model.varying and self._crowding(means) > 0.5
        return f"Most people are at mu's upper bound of {self.model.mus[-1]}, so mu may be larger." * capped

    def traits_at(self, values: np.ndarray) -> np.ndarray:
        traits = np.array(values, float, order="C")
        to_traits(self.bounds, mu_cuts(self.model), traits.reshape(-1, traits.shape[-1]))
        return traits

    def likelihood(self, trials: Trials, cells: Cells, threads: int | None) -> ISawLikelihood:
        made = trials.choice != MISSED
        if not made.all():
            trials, cells = trials.select(made), cells.select(made)
        return ISawLikelihood(*panel_of(trials, cells, self.model, self.bounds, threads))

    def player(self, trials: Trials, cells: Cells) -> Callable[[np.ndarray, Replay], np.ndarray]:
        made, model = np.flatnonzero(trials.choice != MISSED), self.model
        played = trials.select(made)

        def play(values: np.ndarray, given: Replay) -> np.ndarray:
            traits = np.zeros((len(TRAITS) + 1, len(values), 1))
            traits[: values.shape[1], :, 0] = self.traits_at(values).T
            seen = np.where(
                np.eye(2), given.shown_if_chosen[made, None, None], given.shown_otherwise[made, None]
            )
            payoffs, choice = np.where(seen, given.payoffs[made, None], np.nan), given.choice.copy()
            rules = played.explore_a, model.memory, model.first_gap, model.invariant
            own, key = choice[made], int(given.uniform[0] * 2**53)
            replay(traits, cells.of_row[made], played.run_edges, payoffs, *rules, key, own)
            choice[made] = own
            return choice

        return play

    def settings(self) -> dict[str, Any]:
        return {"isaw": self.model.given, "extended": self.extended}

    def _with_best_mu(self, trials: Trials, pilot: Pilot) -> Model:
        """A chain cannot change a shared μ, to which every other trait adapts. So each is fitted apart."""
        model, evidence = self.model, dict[int, float]()
        others = [trait for trait in model.settings.shared if trait != "mu"]
        for mu in range(model.mus[0], (WIDER_MU if "mu" in model.learnt else model.mus[-1]) + 1):
            fixed = model.but(mu=mu, shared=others)
            if mu > model.mus[-1] and not (
                max(evidence, key=evidence.__getitem__) == mu - 1 and is_affordable(trials, fixed)
            ):
                break
            learner = replace(self, model=fixed.for_estimation())
            evidence[mu] = learner._log_evidence(trials, pilot(learner))
        return model.but(mu=max(evidence, key=evidence.__getitem__), shared=others)

    def _log_evidence(self, trials: Trials, fitted: Piloted) -> float:
        """The likelihood of the fitted population, with each person's traits integrated out."""
        size, people = len(fitted.covariance), len(trials.people)
        normals = sobol_normals(_EVIDENCE_DRAWS if size else 1, size, stream(0, "evidence"))
        latents = fitted.mean + np.pad(
            normals @ np.linalg.cholesky(fitted.covariance).T, [(0, 0), (0, len(fitted.mean) - size)]
        )
        panel, fits, totals = (
            self.likelihood(trials, cells_of(trials), 1).panel,
            np.empty(people),
            np.full(people, -np.inf),
        )
        for values in latents @ self.signs:
            checkpoint()
            fill_fits(panel, np.tile(values, (people, 1)), fits)
            totals = np.logaddexp(totals, fits)
        return float(totals.sum() - people * np.log(len(latents)))

    def _crowding(self, means: np.ndarray) -> float:
        """The probability that the population's median μ is at its upper bound."""
        return float((self.traits_at(means @ self.signs)[..., MU] == self.model.mus[-1]).mean())
