"""What warm-up gathers at the start of each trajectory."""

import numpy as np

from choosery.kernels.bayes.arrays import AdaptationStatistics, Panel, Work
from choosery.kernels.bayes.likelihood import add_score_and_information, set_latent
from choosery.kernels.bayes.matrices import copy
from choosery.kernels.bayes.standardise import set_centre
from choosery.kernels.compile import inlined
from choosery.kernels.lanes import load, store


@inlined
def learn(panel: Panel, work: Work, statistics: AdaptationStatistics, rng: np.random.Generator) -> None:
    """The first visit has just left half of the force in ``work``."""
    forces, gamma, row = work.forces, work.task.gamma, statistics.sweeps[0]
    statistics.sweeps[0] += 1
    copy(work.algebra.root, statistics.roots[row])
    copy(work.algebra.mean, statistics.means[row])
    for e in range(forces.mean.shape[1]):
        for k in range(len(gamma)):
            contrast = load(forces.mean, 0, e, k) - load(forces.mean, 1, e, k)
            store(statistics.mean_forces, 2.0 * contrast, row, e, k)
    for a in range(len(panel.random)):
        for k in range(a + 1):
            contrast = load(forces.precision, 0, a, k) - load(forces.precision, 1, a, k)
            store(statistics.precision_forces, 2.0 * contrast, row, a, k)
            store(statistics.precision_forces, 2.0 * contrast, row, k, a)
    for b in range(len(panel.weight)):
        signed = (1.0 - 2.0 * forces.side[b]) * load(panel.weight, b)
        store(statistics.weights, load(statistics.weights, row) + signed, row)
        forces.side[b] = rng.random() < 0.5
        set_centre(panel.explanatory[b], work.block)
        set_latent(work.block.centre, work.deviation[b], panel.random, gamma)
        for k in range(len(gamma)):
            store(statistics.latent, load(statistics.latent, b, k) + load(gamma, k), b, k)
        add_score_and_information(panel, b, work.task, statistics.score[b], statistics.information[b])
