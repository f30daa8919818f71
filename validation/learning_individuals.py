"""Whether correlations help to predict a known person in new problems, by how many problems are known."""

import numpy as np

from benchmarks.harness import REFERENCE
from choosery import learning
from choosery.learning.checks.comparison import full_candidates, predict_held_out
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.trials import Trials


def gain(trials: Trials, known: int) -> str:
    """In log-likelihood per 1,000 held-out choices. Each person's known problems are drawn at random."""
    rng = np.random.default_rng(known)
    order = rng.random((len(trials.people), len(trials.problems))).argsort(axis=1)
    seen = order[trials.person, trials.problem] < known
    train, test = trials.select(seen), trials.select(~seen)
    correlated, independent = (
        np.log(predict_held_out(train, test, candidate, rng)[0].mean(axis=0))
        for candidate in full_candidates(learning.Model()).values()
    )
    by_person = np.bincount(test.person[~test.opens_run], correlated - independent) * 1000 / len(correlated)
    return f"{by_person.sum():+.2f} ± {by_person.std(ddof=1) * np.sqrt(len(by_person)):.2f}"


if __name__ == "__main__":
    simulated = learning.simulate_trials(
        learning.random_games(10), learning.draw_traits(120, correlation="published")
    )
    for name, source, counts in (
        ("simulated", simulated, (1, 5)),
        ("CPC18", REFERENCE / "data" / "cpc18_set1.csv", (1, 3, 10)),
    ):
        trials = parse_trials(source)
        print(name, {known: gain(trials, known) for known in counts}, flush=True)
