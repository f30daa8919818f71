"""The learners on real people: held-out choices, and learning curves as published I-SAW's are scored.

Give files of trials. The default is CPC18's first set.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import REFERENCE
from choosery import learning
from choosery.learning.checks.held_out import FOLDS, TWO_CHAINS, folds_of
from choosery.learning.data.conditions import cells_of
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.replays import Replays, fresh_starts
from choosery.learning.estimate.sampling import sample
from choosery.learning.learners.catalogue import as_learner, suited_to
from choosery.runtime.seeds import stream
from choosery.runtime.work import each

_REPLAYS = 20


def nmsd_of_strangers(trials, name: str) -> float:
    """As `compare_models` scores I-SAW: the first choice is a coin flip, and nobody is recognised."""
    parts = []
    for n, fold in enumerate(folds_of(trials, "problems", FOLDS, 0)):
        rng, cells, replays = stream(0, "fold", n), cells_of(fold.test), Replays(fold.test)
        posterior = sample(fold.train, as_learner(name), TWO_CHAINS, rng, 1)
        play = posterior.learner.player(fold.test, cells)
        for values in posterior.values(cells, rng.integers(len(posterior.latents), size=_REPLAYS)):
            replay = replace(replays.draw(rng), choice=fresh_starts(fold.test, rng))
            parts.append(
                learning.observed_statistics(replay.played(fold.test, play(rng.permutation(values), replay)))
            )
    predicted = pd.concat(parts).groupby(["problem", "block"], as_index=False).mean()
    return float(learning.nmsd(predicted, trials.table())["nmsd"].mean())


if __name__ == "__main__":
    for path in sys.argv[1:] or [REFERENCE / "data" / "cpc18_set1.csv"]:
        trials = parse_trials(path)
        names = list(suited_to(trials))
        ranking = learning.compare_learners(trials, names)
        strangers = each(lambda name, trials=trials: nmsd_of_strangers(trials, name), names, "Playing", None)
        ranking["nmsd_strangers"] = pd.Series(np.array(strangers), names)
        print(
            path, ranking.drop(columns=["choices", "impossible"]).round(4).to_string(), sep="\n", flush=True
        )
