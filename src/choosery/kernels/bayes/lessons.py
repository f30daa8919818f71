"""What warm-up gathers at the start of each trajectory."""

from choosery.kernels.bayes.arrays import Lessons, Panel, Work
from choosery.kernels.bayes.likelihood import add_score_and_information, set_latent
from choosery.kernels.bayes.matrices import copy
from choosery.kernels.bayes.standardise import set_centre, symmetric_entry
from choosery.kernels.compile import inlined
from choosery.kernels.lanes import load, store


@inlined
def learn(panel: Panel, work: Work, lessons: Lessons) -> None:
    """The first visit has just left half of the force in ``work``."""
    forces, gamma, row = work.forces, work.task.gamma, lessons.count[0]
    lessons.count[0] += 1
    copy(work.algebra.root, lessons.roots[row])
    for e in range(len(forces.mean)):
        for k in range(len(gamma)):
            store(lessons.mean_forces, 2.0 * load(forces.mean, e, k), row, e, k)
    for a in range(len(panel.random)):
        for k in range(len(panel.random)):
            store(lessons.precision_forces, 2.0 * symmetric_entry(forces.precision, a, k), row, a, k)
    for b in range(len(panel.weight)):
        set_centre(panel.explanatory[b], work.block)
        set_latent(work.block.centre, work.deviation[b], panel.random, gamma)
        for k in range(len(gamma)):
            store(lessons.latent, load(lessons.latent, b, k) + load(gamma, k), b, k)
        add_score_and_information(panel, b, work.task, lessons.score[b], lessons.information[b])
