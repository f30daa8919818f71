"""Simulated play of one problem, with a group in each lane. A lone player is a group of one."""

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lane_math import log
from choosery.kernels.lanes import WIDTH, Lanes, filled, load, store, total, where
from choosery.kernels.learning.lane_draws import gather, uniform
from choosery.kernels.learning.model import (
    EPSILON,
    HABIT,
    LOG_ZERO,
    MEAN_DIFFERENCE,
    MIND_SIZE,
    MOST_MU,
    MU,
    PI,
    RHO,
    SURPRISE,
    TOLERANCE,
    W,
    advantage,
    chance,
    imputed,
    inertia,
    observe,
    repeating,
    start_problem,
)

_DRAWS_PER_CHOICE = MOST_MU + 1
# Past the traits, a player's row holds what follows from them.
_LOG_PI, _PER_DRAW, _PER_OTHER = 5, 6, 7


@kernel
def draw_outcomes(values: np.ndarray, cumulative: np.ndarray, key: int, out: np.ndarray) -> None:
    """Fill [rows, lanes] with draws from a lottery."""
    for row in range(len(out)):
        uniform_draw, drawn = uniform(key, row), load(values, 0)
        for outcome in range(1, len(values)):
            drawn = where(uniform_draw < cumulative[outcome - 1], drawn, values[outcome])
        store(out, drawn, row)


@kernel
def play(
    traits: np.ndarray,
    base_a: np.ndarray,
    base_b: np.ndarray,
    crowding: float,
    explore_a: np.ndarray,
    memory: int,
    first_gap: bool,
    invariant: bool,
    key: int,
    choices: np.ndarray,
) -> None:
    """Fill ``choices`` [chunk, trial, player, lanes] with 1 for A and 0 for B.

    ``traits`` is [trait, chunk, player, lanes]. B pays ``base_b``, shaped like ``choices``. A pays
    ``base_a`` [chunk, trial, lanes], less ``crowding`` for oneself and for each other player on A.
    """
    chunks, trials, players, _ = choices.shape
    minds = np.empty((players, MIND_SIZE, WIDTH))
    seated = np.empty((players, _PER_OTHER + 1, WIDTH))
    past = np.empty((players * trials, WIDTH))
    for chunk in range(chunks):
        draws = _seat(traits, chunk, seated)
        for player in range(players):
            start_problem(minds, player, invariant)
        for trial in range(trials):
            entrants = filled(choices, 0.0)
            for player in range(players):
                counter = ((chunk * trials + trial) * players + player) * _DRAWS_PER_CHOICE
                chance_a = load(explore_a, trial)
                if trial > 0:
                    latest, pool = player * trials + trial - 1, min(trial, memory)
                    sample = _sample_mean(seated, player, past, latest, pool, draws, key, counter)
                    last = load(choices, chunk, trial - 1, player)
                    chance_a = _chance_of_a(seated, minds, player, sample, last, chance_a)
                choice = where(uniform(key, counter) < chance_a, filled(choices, 1.0), 0.0)
                store(choices, choice, chunk, trial, player)
                entrants += choice
            for player in range(players):
                others = entrants - load(choices, chunk, trial, player)
                a = load(base_a, chunk, trial) - crowding * (others + 1.0)
                b = load(base_b, chunk, trial, player)
                store(past, a - b, player * trials + trial)
                observe(minds, player, a, b, trial, trials, first_gap, invariant)


@kernel
def replay(
    traits: np.ndarray,
    cells: np.ndarray,
    edges: np.ndarray,
    payoffs: np.ndarray,
    explore_a: np.ndarray,
    memory: int,
    first_gap: bool,
    invariant: bool,
    key: int,
    choices: np.ndarray,
) -> None:
    """Play recorded runs again, one at a time, with habit, unseen payoffs and traits that change by trial.

    ``traits`` is [trait, cell, 1], and ``payoffs`` is [row, option chosen, option], NaN where unseen.
    ``choices`` holds each run's first, and gets the others: 0 for A.
    """
    minds, seated = np.empty((1, MIND_SIZE, WIDTH)), np.empty((1, _PER_OTHER + 1, WIDTH))
    past, draws = np.empty((np.diff(edges).max(), WIDTH)), 1
    for run in range(len(edges) - 1):
        first, trials, seen, of_a = edges[run], edges[run + 1] - edges[run], np.zeros((2, 2, WIDTH)), 0.0
        start_problem(minds, 0, invariant)
        for trial in range(trials):
            row = first + trial
            if trial > 0:
                if trial == 1 or cells[row] != cells[row - 1]:
                    draws = _seat(traits, cells[row], seated)
                counter, habit = row * _DRAWS_PER_CHOICE, traits[HABIT, cells[row], 0]
                sample = _sample_mean(seated, 0, past, trial - 1, min(trial, memory), draws, key, counter)
                last = repeating(filled(past, 1.0 - choices[row - 1]), filled(past, of_a / trial), habit)
                chance_a = _chance_of_a(seated, minds, 0, sample, last, load(explore_a, row))
                store(past, chance_a - uniform(key, counter), trial)
                choices[row] = past[trial, 0] <= 0
            of_a += 1 - choices[row]
            a, b = imputed(seen, load(payoffs, row, choices[row], 0), load(payoffs, row, choices[row], 1))
            store(past, a - b, trial)
            observe(minds, 0, a, b, trial, trials, first_gap, invariant)


@inlined
def _seat(traits: np.ndarray, chunk: int, seated: np.ndarray) -> int:
    """Take one chunk's players' traits, and return the largest μ among them."""
    draws = 1
    for player in range(len(seated)):
        for trait in range(HABIT):
            store(seated, load(traits, trait, chunk, player), player, trait)
        mu = load(seated, player, MU)
        store(seated, max(log(load(seated, player, PI)), LOG_ZERO), player, _LOG_PI)
        store(seated, 1.0 / mu, player, _PER_DRAW)
        store(seated, 1.0 / max(1.0 - load(seated, player, RHO), 1e-300), player, _PER_OTHER)
        while total(max(mu - draws, 0.0)) > 0:
            draws += 1
    return draws


@inlined
def _sample_mean(
    seated: np.ndarray,
    player: int,
    past: np.ndarray,
    latest: int,
    pool: int,
    draws: int,
    key: int,
    counter: int,
) -> Lanes:
    rho, mu = load(seated, player, RHO), load(seated, player, MU)
    reach = load(seated, player, _PER_OTHER) * pool
    sample = filled(past, 0.0)
    for draw in range(draws):
        # A draw below ρ gives the latest trial; the rest of its range is spread over the pool.
        back = min(max((uniform(key, counter + 1 + draw) - rho) * reach, 0.0), pool - 0.5)
        sample += where(mu > draw, gather(past, (latest + (1.0 - 1e-9)) - back), 0.0)
    return sample * load(seated, player, _PER_DRAW)


@inlined
def _chance_of_a(
    seated: np.ndarray, minds: np.ndarray, player: int, sample: Lanes, last: Lanes, explore: Lanes
) -> Lanes:
    lead = advantage(sample, load(minds, player, MEAN_DIFFERENCE), load(seated, player, W))
    tolerance = load(minds, player, TOLERANCE)
    exploit = where(lead > tolerance, 1.0, where(lead < -tolerance, 0.0, filled(lead, 0.5)))
    inert = inertia(load(minds, player, SURPRISE), load(seated, player, _LOG_PI))
    return chance(load(seated, player, EPSILON), explore, inert, last, exploit)


@kernel
def tally(choices: np.ndarray, edges: np.ndarray, prize: float, crowding: float, out: np.ndarray) -> None:
    """Fill [chunk, block, 3, lanes] with each group's entry, efficiency and alternation."""
    chunks, _, players, _ = choices.shape
    for chunk in range(chunks):
        for block in range(len(edges) - 1):
            start, stop = edges[block], edges[block + 1]
            entries = earnings = switches = filled(out, 0.0)
            for trial in range(start, stop):
                entrants = filled(out, 0.0)
                for player in range(players):
                    choice = load(choices, chunk, trial, player)
                    entrants += choice
                    switches += abs(choice - load(choices, chunk, max(trial - 1, 0), player))
                entries += entrants
                earnings += entrants * (prize - crowding * entrants)
            store(out, entries / (players * (stop - start)), chunk, block, 0)
            store(out, earnings / (players * (stop - start)), chunk, block, 1)
            store(out, switches / (players * (stop - max(start, 1))), chunk, block, 2)
