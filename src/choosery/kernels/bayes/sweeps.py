"""The one kernel of hierarchical Bayes: many sweeps of one chain."""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Lessons, Panel, Prior, Record, State, Tuning, Work
from choosery.kernels.bayes.carried import carry_people
from choosery.kernels.bayes.covariance import draw_covariance
from choosery.kernels.bayes.joint import move_jointly
from choosery.kernels.bayes.likelihood import add_block_information, log_likelihood, set_latent
from choosery.kernels.bayes.matrices import copy
from choosery.kernels.bayes.people import move_people
from choosery.kernels.bayes.standardise import set_centre, set_population
from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lanes import filled, load, store
from choosery.kernels.logit import to_coefficients

_TARGET_ACCEPTANCE = 0.7
_LONGEST_STEP = 1.0


@kernel
def run_sweeps(
    panel: Panel,
    prior: Prior,
    tuning: Tuning,
    state: State,
    work: Work,
    lessons: Lessons,
    record: Record,
    rng: np.random.Generator,
) -> None:
    """Make one sweep for each of ``record.rates``. ``lessons`` are gathered if they have room for sweeps."""
    _score_people(panel, state, work)
    for sweep in range(len(record.rates)):
        rate = record.rates[sweep]
        draw_covariance(panel, prior, tuning.basis, state, work.algebra, rng)
        set_population(state.mean, state.root, work.block)
        move_people(panel, tuning, state, work, rng, rate)
        if len(lessons.roots):
            _learn(panel, tuning, state, work, lessons, sweep)
        record.chances[sweep] = move_jointly(panel, prior, tuning, state, work, rng)
        if rate:
            step = state.joint_step[0] * math.exp(rate * (record.chances[sweep] - _TARGET_ACCEPTANCE))
            state.joint_step[0] = min(step, _LONGEST_STEP)
        else:
            _keep(panel, state, work, record, sweep)


@inlined
def _set_block(panel: Panel, state: State, b: int, work: Work) -> None:
    set_centre(panel.explanatory[b], work.block)
    set_latent(work.block.centre, state.people.deviation[b], panel.random, work.task.gamma)


@inlined
def _score_people(panel: Panel, state: State, work: Work) -> None:
    set_population(state.mean, state.root, work.block)
    for b in range(len(panel.weight)):
        _set_block(panel, state, b, work)
        store(state.people.log_likelihood, log_likelihood(panel, b, work.task, state.people.score[b]), b)


@inlined
def _learn(panel: Panel, tuning: Tuning, state: State, work: Work, lessons: Lessons, sweep: int) -> None:
    carry_people(panel, tuning, work, state.people, np.bool_(False))
    forces = work.forces
    copy(state.root, lessons.roots[sweep])
    for e in range(len(forces.mean)):
        for k in range(forces.mean.shape[1]):
            store(lessons.mean_forces, load(forces.mean, e, k), sweep, e, k)
    for a in range(len(forces.precision)):
        for k in range(len(forces.precision)):
            store(lessons.precision_forces, load(forces.precision, max(a, k), min(a, k)), sweep, a, k)
    for b in range(len(panel.weight)):
        _set_block(panel, state, b, work)
        for k in range(len(work.task.gamma)):
            store(lessons.latent, load(lessons.latent, b, k) + load(work.task.gamma, k), b, k)
            store(lessons.score, load(lessons.score, b, k) + load(state.people.score, b, k), b, k)
        add_block_information(panel, b, work.task, lessons.information[b])


@inlined
def _keep(panel: Panel, state: State, work: Work, record: Record, sweep: int) -> None:
    copy(state.mean, record.means[sweep])
    copy(state.root, record.roots[sweep])
    set_population(state.mean, state.root, work.block)
    gamma, moments, level = work.task.gamma, record.moments, state.mean[0, -1]
    stretch = math.exp(-level)
    for b in range(len(panel.weight)):
        _set_block(panel, state, b, work)
        for k in range(len(panel.slides)):
            value = load(gamma, k) * (stretch if panel.stretches[k] else 1.0) - level * panel.slides[k]
            store(gamma, value, k)
            if record.slots[sweep] >= 0:
                store(record.snapshots, value, record.slots[sweep], b, k)
        to_coefficients(gamma, panel.signs, np.int64(-1), gamma)
        for k in range(len(panel.slides)):
            wide = filled(moments, load(gamma, k))
            store(moments, load(moments, 0, b, k) + wide, 0, b, k)
            store(moments, load(moments, 1, b, k) + wide * wide, 1, b, k)
