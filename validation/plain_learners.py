"""Every learner in plain NumPy, to score trials or to play them. It shares no code with choosery.

    runs = play("delta", {"rate": rates, "sensitivity": 0.4, "stickiness": 0}, payoffs, rng)
    chances("delta", traits, runs)      # [run, trial]
    runs.table(person=np.arange(len(rates)))

A run is one person in one problem. A trait is a number, or one for each [run] or [run, trial]. People learn
with the traits of the trial just played, and choose with those of the next. ``unit`` divides the payoffs of
the four Iowa models, whose formulas are those of hBayesDM (Ahn, Haines and Zhang 2017), where it is 100.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MISSED = -1
Traits = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Runs:
    choice: np.ndarray
    """[run, trial]: an option's position, or ``MISSED``."""
    payoffs: np.ndarray
    """[run, trial, option]: NaN where it was not seen."""
    available: np.ndarray

    def table(self, person: ArrayLike | None = None, **columns: ArrayLike) -> pd.DataFrame:
        """A person's runs are their problems. Further ``columns`` are for each [run] or [run, trial]."""
        runs, trials, options = self.payoffs.shape
        person = np.arange(runs) if person is None else np.asarray(person)
        problem = pd.Series(person).groupby(person).cumcount().to_numpy() + 1
        names = [chr(ord("A") + n) if options <= 26 else f"O{n + 1}" for n in range(options)]
        table = {"person": person, "problem": problem, "trial": np.arange(1, trials + 1)[None]}
        table["choice"] = np.array([*names, ""])[self.choice]
        table |= {f"payoff_{name.lower()}": self.payoffs[..., n] for n, name in enumerate(names)}
        if not self.available.all():
            table |= {f"available_{name.lower()}": self.available[..., n] for n, name in enumerate(names)}
        shape = self.choice.shape
        return pd.DataFrame({name: _spread(each, shape).ravel() for name, each in (table | columns).items()})


def chances(name: str, traits: Traits, runs: Runs, *, unit: float = 1) -> np.ndarray:
    """[run, trial]: the probability of each choice; NaN for a missed trial and for a run's first choice."""
    seen = ~np.isnan(runs.payoffs)
    return _run(name, traits, runs.choice, runs.payoffs, seen, seen, runs.available, unit, None)[1]


def play(
    name: str,
    traits: Traits,
    payoffs: np.ndarray,
    rng: np.random.Generator,
    *,
    obtained: ArrayLike = True,
    forgone: ArrayLike = False,
    missed: ArrayLike = False,
    available: ArrayLike = True,
    unit: float = 1,
) -> Runs:
    """From what each option would pay, [run, trial, option]. A run's first choice is at random.

    ``obtained`` and ``forgone`` say which payoffs are shown. Like ``missed``, each is one flag, or one for
    each [run] or [run, trial]. ``available`` is shaped like the payoffs.
    """
    shape, available = payoffs.shape[:2], np.broadcast_to(available, payoffs.shape)
    missed = _spread(missed, shape)
    if_chosen = (_spread(obtained, shape) & ~missed)[..., None] & available
    otherwise = _spread(forgone, shape)[..., None] & available
    choice = np.where(missed, MISSED, 0)
    choice = _run(name, traits, choice, payoffs, if_chosen, otherwise, available, unit, rng)[0]
    seen = np.where(choice[..., None] == np.arange(payoffs.shape[2]), if_chosen, otherwise)
    return Runs(choice, np.where(seen, payoffs, np.nan), available)


def _spread(values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    values = np.asarray(values)
    return np.broadcast_to(values[:, None] if values.ndim == 1 else values, shape)


def _run(name, traits, choice, payoffs, if_chosen, otherwise, available, unit, rng):
    """The choices, drawn if there is an ``rng``, and their probabilities."""
    kind, *parts = name.split("+")
    runs, trials, options = payoffs.shape
    happened = choice != MISSED
    if kind != "isaw-extended":
        happened = happened | otherwise.any(axis=2)
    # Trials in which nothing happened go to the run's end, so that step t is everybody's (t + 1)th.
    order, everybody = np.argsort(~happened, axis=1, kind="stable"), np.arange(runs)
    traits = {trait: _spread(values, choice.shape) for trait, values in traits.items()}
    setting = SimpleNamespace(
        parts=parts, unit=unit, lengths=happened.sum(axis=1).clip(1), rng=rng, offers=[]
    )
    learner = LEARNERS[kind](np.zeros((runs, options)), setting)
    choice, probabilities, begun = choice.copy(), np.full(choice.shape, np.nan), np.zeros(runs, bool)
    for t in range(trials):
        at = everybody, order[:, t]
        own = SimpleNamespace(**{trait: values[at][:, None] for trait, values in traits.items()})
        made, offered = choice[at] != MISSED, available[at]
        shares = offered / offered.sum(axis=1, keepdims=True)
        if t:
            shares = np.where(begun[:, None], learner.shares(own, offered), shares)
        if rng:
            drawn = (shares.cumsum(axis=1) < rng.random((runs, 1))).sum(axis=1)
            choice[at] = np.where(made, drawn, MISSED)
        probabilities[at] = np.where(made & begun, shares[everybody, choice[at]], np.nan)
        begun |= made
        setting.offers.append(offered)
        chosen = choice[at][:, None] == np.arange(options)
        seen = np.where(chosen, if_chosen[at], otherwise[at])
        learner.learn(own, chosen, np.where(seen, payoffs[at], np.nan))
    return choice, probabilities


class Learner:
    """``learn`` takes traits [run, 1], the choice as flags [run, option], and payoffs, NaN if unseen."""

    def __init__(self, zeros, setting):
        self.zeros, self.setting, self.choices, self.payoffs = zeros, setting, [], []
        self.value, self.trace, self.frequency, self.variance = (zeros.copy() for _ in range(4))
        self.highest, self.lowest = zeros[:, 0], zeros[:, 0]

    def learn(self, p, chosen, payoff):
        self.choices.append(chosen)
        self.payoffs.append(payoff)
        self.highest = np.fmax(self.highest, np.fmax.reduce(payoff, axis=1))
        self.lowest = np.fmin(self.lowest, np.fmin.reduce(payoff, axis=1))
        self.update(p, chosen, payoff, ~np.isnan(payoff))

    def update(self, p, chosen, payoff, seen):
        pass

    def shares(self, p, offered):
        utility = np.where(offered, self.utility(p), -np.inf)
        weights = np.exp(utility - utility.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def scaled(self, values):
        """Over the range of 0 and the payoffs seen."""
        span = (self.highest - self.lowest)[:, None]
        return values / np.where(span > 0, span, np.inf)


class Chance(Learner):
    def utility(self, p):
        return self.zeros


class Repeat(Learner):
    def utility(self, p):
        return p.stickiness * self.choices[-1]


class Delta(Learner):
    def update(self, p, chosen, payoff, seen):
        parts = self.setting.parts
        rate = np.where(payoff > self.value, p.gain_rate, p.loss_rate) if "asymmetry" in parts else p.rate
        self.value[seen] = ((1 - rate) * self.value + rate * payoff)[seen]
        if "forgetting" in parts:
            self.value[~chosen] = ((1 - p.forgetting) * self.value)[~chosen]
        weight = p.trace_rate if "trace" in parts else 1
        self.trace = (1 - weight) * self.trace + weight * chosen

    def utility(self, p):
        value = self.scaled(self.value) if "scaling" in self.setting.parts else self.value
        return p.sensitivity * value + p.stickiness * self.trace


class InstanceBased(Learner):
    def update(self, p, chosen, payoff, seen):
        self.trace = (1 - p.trace_rate) * self.trace + p.trace_rate * chosen

    def utility(self, p):
        past = np.array(self.payoffs)
        ages = np.arange(len(past), 0, -1.0)[:, None, None]
        weights = ages**-p.decay * ~np.isnan(past)
        whole = weights.sum(axis=0)
        blended = np.nansum(weights * past, axis=0) / np.where(whole > 0, whole, 1)
        return p.sensitivity * self.scaled(blended) + p.stickiness * self.trace


class Kalman(Learner):
    """In precisions, with a payoff's noise as the unit of variance."""

    def update(self, p, chosen, payoff, seen):
        if len(self.choices) == 1:
            self.variance += p.doubt
        precision = 1 / self.variance + seen
        self.value[seen] = ((self.value / self.variance + payoff) / precision)[seen]
        self.variance = 1 / precision + p.drift

    def utility(self, p):
        doubt = np.sqrt(self.variance / (p.doubt + p.drift))
        return p.sensitivity * self.value + p.bonus * doubt + p.stickiness * self.choices[-1]


class PvlDelta(Learner):
    def valence(self, p, payoff):
        size = (abs(payoff) / self.setting.unit) ** p.shape
        return np.where(payoff >= 0, size, -p.loss_aversion * size)

    def update(self, p, chosen, payoff, seen):
        paid = chosen & seen
        self.value[paid] += (p.rate * (self.valence(p, payoff) - self.value))[paid]

    def utility(self, p):
        return (3.0**p.consistency - 1) * self.value


class PvlDecay(PvlDelta):
    def update(self, p, chosen, payoff, seen):
        self.value *= p.retention
        self.value[chosen & seen] += self.valence(p, payoff)[chosen & seen]


class Vpp(PvlDelta):
    """Only a loss that was seen counts as one. Without ``weight``, this is choosery's form."""

    def update(self, p, chosen, payoff, seen):
        super().update(p, chosen, payoff, seen)
        self.trace *= p.retention
        self.trace[chosen] += np.where(payoff < 0, p.after_loss, p.after_gain)[chosen]

    def utility(self, p):
        if not hasattr(p, "weight"):
            return super().utility(p) + self.trace
        return (3.0**p.consistency - 1) * (p.weight * self.value + (1 - p.weight) * self.trace)


class Orl(Learner):
    def update(self, p, chosen, payoff, seen):
        runs, decks = np.nonzero(chosen & seen)
        outcome = payoff[runs, decks] / self.setting.unit
        reward, punishment = p.gain_rate[runs, 0], p.loss_rate[runs, 0]
        own, fictive = np.where(outcome >= 0, [reward, punishment], [punishment, reward])
        before, others = self.frequency[runs, decks], chosen.shape[1] - 1
        errors = -np.sign(outcome)[:, None] / others - self.frequency[runs]
        self.frequency[runs] += fictive[:, None] * errors
        self.frequency[runs, decks] = before + own * (np.sign(outcome) - before)
        self.value[runs, decks] += own * (outcome - self.value[runs, decks])
        self.trace[chosen] = 1
        self.trace /= 1 + (3.0**p.decay - 1)

    def utility(self, p):
        return self.value + p.frequency * self.frequency + p.perseverance * self.trace


class History(Learner):
    """Each summary is worked out afresh from the whole past."""

    def utility(self, p):
        chosen, payoffs = np.array(self.choices), np.array(self.payoffs)
        seen, trials, last = ~np.isnan(payoffs), len(chosen), chosen[-1]
        means = np.nancumsum(payoffs, axis=0) / seen.cumsum(axis=0).clip(1)
        filled = np.where(seen, payoffs, means)
        on_offer = np.where(self.setting.offers, filled, -np.inf)
        won = on_offer == on_offer.max(axis=2, keepdims=True)
        error = np.nan_to_num(payoffs[-1] - means[-2]) if trials > 1 else self.zeros
        stayed = (chosen[1:] & chosen[:-1]).any(axis=2, keepdims=True)
        was_best = (chosen & won).any(axis=2, keepdims=True)
        alike = was_best[:-1] == was_best[-1]
        odds = ((alike & stayed).sum(axis=0) + 1) / ((alike & ~stayed).sum(axis=0) + 0.3)
        return (
            p.last * last
            + p.chosen_often * np.log(chosen.sum(axis=0) + 0.5)
            + p.consistent * last * np.log(odds)
            + p.restless * last * _recent(~stayed, 0.4)
            + p.surprised * last * self.scaled(abs(error).max(axis=1, keepdims=True))
            + p.pleased * last * np.sign(error)
            + p.won * won[-1]
            + p.won_before * (won[-2] if trials > 1 else 0)
            + p.wins * won.mean(axis=0)
            + p.recent * self.scaled(_recent(filled, 0.3))
            + p.novel / (seen.sum(axis=0) + 1)
            + p.mean * means[-1]
        )


def _recent(series, rate):
    return np.tensordot(rate * (1 - rate) ** np.arange(len(series))[::-1], series, 1)


class ISawExtended(Learner):
    """A score tries every sample, so keep runs short and mu small. Play draws one sample, and is quick."""

    def __init__(self, zeros, setting):
        super().__init__(zeros, setting)
        self.taken, self.mean_gap = [], 0

    def update(self, p, chosen, payoff, seen):
        past = np.array(self.payoffs)
        with np.errstate(invalid="ignore"):
            now = np.where(seen, payoff, np.nansum(past, axis=0) / (~np.isnan(past)).sum(axis=0))
        now = np.nan_to_num(np.where(np.isnan(now), now[:, ::-1], now))
        before = self.taken or [now.mean(axis=1, keepdims=True)]
        gap = (abs(before[-1] - now) + abs(np.mean(before, axis=0) - now)).sum(axis=1).round(9) / 4
        self.surprise = gap / np.where(gap > 0, self.mean_gap + gap, 1) if self.taken else np.ones(len(gap))
        self.mean_gap = self.mean_gap + (gap - self.mean_gap) / self.setting.lengths
        self.taken.append(now)

    def shares(self, p, offered):
        taken, rng = np.array(self.taken), self.setting.rng
        leads = (taken[..., 0] - taken[..., 1]).T
        (runs, trials), most = leads.shape, int(p.mu.max())
        if rng:
            draws = runs, most
            recalled = np.where(rng.random(draws) < p.rho, trials - 1, rng.integers(trials, size=draws))
            samples, weights = np.take_along_axis(leads, recalled, 1)[:, None], 1
        else:
            recalled = np.array(list(product(range(trials), repeat=most)))
            each = (1 - p.rho) / trials + p.rho * (np.arange(trials) == trials - 1)
            samples, weights = leads[:, recalled], each[:, recalled].prod(axis=2)
        # Draws past a person's own mu are left out.
        sampled = (samples * (np.arange(most) < p.mu)[:, None]).sum(axis=2) / p.mu
        lead = (1 - p.w) * sampled + p.w * leads.mean(axis=1, keepdims=True)
        exploit = (weights * np.where(abs(lead) < 1e-9, 0.5, lead > 0)).sum(axis=1, keepdims=True)
        repeated = (1 - p.habit) * self.choices[-1] + p.habit * np.mean(self.choices, axis=0)
        inertia = p.pi ** self.surprise[:, None]
        planned = inertia * repeated + (1 - inertia) * np.hstack([exploit, 1 - exploit])
        return p.epsilon / 2 + (1 - p.epsilon) * planned


LEARNERS = {
    "delta": Delta,
    "ibl": InstanceBased,
    "kalman": Kalman,
    "pvl-delta": PvlDelta,
    "pvl-decay": PvlDecay,
    "vpp": Vpp,
    "orl": Orl,
    "history": History,
    "repeat": Repeat,
    "chance": Chance,
    "isaw-extended": ISawExtended,
}
"""Delta takes parts, as in "delta+trace+forgetting+asymmetry+scaling"."""
