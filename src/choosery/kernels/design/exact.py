"""The Fisher information of a model with nests or shape parameters, from the estimators' own likelihood."""

import numpy as np

from choosery.kernels.compile import kernel
from choosery.kernels.information import add_information
from choosery.kernels.lanes import WIDTH, filled, load, store
from choosery.kernels.stage import CodedTasks, StageScratch, scores_of_picks
from choosery.kernels.transform import Transform, to_latent_score


@kernel
def exact_information(
    tasks: CodedTasks, starts: np.ndarray, gamma: np.ndarray, transform: Transform, scratch: StageScratch
) -> np.ndarray:
    """[block, group, coefficient, coefficient, lanes]: the lower triangle, about the latent values.

    Group g adds up the tasks ``starts[g]:starts[g + 1]``. ``gamma`` is [block, coefficient, lanes].
    """
    size = gamma.shape[1]
    out = np.zeros((len(gamma), len(starts) - 1, size, size, WIDTH))
    for block in range(len(gamma)):
        for k in range(size):
            store(scratch.gamma, load(gamma, block, k), k)
        for g in range(len(starts) - 1):
            for t in range(starts[g], starts[g + 1]):
                scores_of_picks(tasks, t, scratch)
                for j in range(len(scratch.z)):
                    to_latent_score(scratch.gamma, transform, scratch.z[j])
                add_information(scratch.z, scratch.p, filled(gamma, 1.0), out[block, g])
    return out
