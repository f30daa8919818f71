"""How often each learner's 95% intervals hold the truth, under defaults.

The choices come from plain NumPy. Every experiment has its own population, of which the fit is told nothing.
Give a number to have that many experiments of each learner. Results are kept, so a run resumes.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from choosery import learning
from choosery.learning.learners.catalogue import as_learner
from choosery.runtime.work import each
from validation.plain_learners import play

KEPT = Path(__file__).parents[1] / ".cache" / "learners_coverage"
# The number of options.
LEARNERS = {
    "delta": 2,
    "delta+trace+forgetting+asymmetry+scaling": 3,
    "ibl": 2,
    "kalman": 3,
    "pvl-delta": 4,
    "pvl-decay": 4,
    "vpp": 4,
    "orl": 4,
    "history": 2,
    "isaw-extended": 2,
}
# People, problems and trials. Every third experiment is thin.
USUAL, THIN = (40, 2, 60), (20, 1, 60)
_UNIT, _LARGE_POPULATION = 100, 100_000
# About I-SAW's usual traits, and history's weights are kept small enough to leave choices uncertain.
_CENTRES = {"isaw-extended": [-0.9, 0, 0, -0.7, 0, 0]}
_SIZES = {"history": 0.35}


def experiment(name: str, number: int) -> pd.DataFrame:
    """A row for each interval. Half of the people are in a group that shifts the first trait."""
    rng = np.random.default_rng([list(LEARNERS).index(name), number])
    learner, (people, problems, trials) = as_learner(name), THIN if number % 3 == 2 else USUAL
    is_rule, traits = isinstance(learner, learning.Rule), list(learner.meanings)
    learner = (
        replace(learner, spread=_UNIT) if is_rule else replace(learner, model=learner.model.for_estimation())
    )
    size, loadings = _SIZES.get(name, 1), rng.uniform(-0.8, 0.8, len(traits))
    mean = _CENTRES.get(name, 0) + size * rng.normal(0, 0.3, len(traits))
    sds, correlations = size * rng.uniform(0.3, 0.7, len(traits)), np.outer(loadings, loadings)
    np.fill_diagonal(correlations, 1)
    latents = rng.multivariate_normal(mean, correlations * np.outer(sds, sds), _LARGE_POPULATION)
    shift, patient = size * rng.normal(0, 0.4) * np.eye(len(traits))[0], np.arange(people) % 2
    own = learner.traits_at(latents[:people] + np.outer(patient - 0.5, shift))
    by_run = dict(zip(traits, np.repeat(own, problems, axis=0).T, strict=True))
    shape = people * problems, trials, LEARNERS[name]
    high, low = (_UNIT * rng.integers(*ends, (shape[0], 1, shape[2])) / 10 for ends in ((2, 21), (-20, 1)))
    payoffs = np.where(rng.random(shape) < rng.uniform(0.2, 0.8, (shape[0], 1, shape[2])), high, low)
    forgone = rng.random(shape[0]) < (0.5 if LEARNERS[name] == 2 else 0)
    runs = play(name, by_run, payoffs, rng, forgone=forgone, missed=rng.random(shape[:2]) < 0.02, unit=_UNIT)
    table = runs.table(np.repeat(np.arange(people), problems), patient=np.repeat(patient, problems))
    fitted = as_learner(name)
    fitted = fitted.but(unit=_UNIT) if is_rule and fitted.formulas.reads_unit else fitted
    fit = learning.fit_jointly(table, model=fitted, by=[f"patient:{traits[0]}"], threads=1)
    everybody, found = learner.traits_at(latents), fit.population
    effect = np.diff(learner.traits_at(mean + np.outer([-0.5, 0.5], shift))[:, 0])
    intervals = {
        "means": (everybody.mean(axis=0), found["mean_low"], found["mean_high"]),
        "SDs": (everybody.std(axis=0), found["sd_low"], found["sd_high"]),
        "correlations": (
            correlations[np.triu_indices(len(traits), 1)],
            *fit.correlations[["low", "high"]].T.values,
        ),
        "effects": (effect, fit.effects["low"], fit.effects["high"]),
        "people": (own.ravel(), *np.quantile(fit.draws, [0.025, 0.975], axis=0).reshape(2, -1)),
    }
    rows = [
        pd.DataFrame({"kind": kind, "covered": (np.asarray(low) <= truth) & (truth <= np.asarray(high))})
        for kind, (truth, low, high) in intervals.items()
    ]
    likeness = np.mean(
        [np.corrcoef(a, b)[0, 1] for a, b in zip(own.T, fit.draws.mean(axis=0).T, strict=True) if a.std()]
    )
    return pd.concat(rows).assign(
        learner=name, number=number, thin=people == THIN[0], converged=fit.converged, likeness=likeness
    )


def kept(job: tuple[str, int]) -> pd.DataFrame:
    if not (path := KEPT / f"{job[0]}-{job[1]}.csv").exists():
        experiment(*job).to_csv(path, index=False)
    return pd.read_csv(path)


if __name__ == "__main__":
    KEPT.mkdir(parents=True, exist_ok=True)
    jobs = [(name, number) for number in range(int(sys.argv[1]) if sys.argv[1:] else 24) for name in LEARNERS]
    rows = pd.concat(each(kept, jobs, "Fitting", None))
    fits = rows.drop_duplicates(["learner", "number"])
    for key in "learner", "thin", "all":
        by, of_fits = (table.assign(all="all").groupby(key, sort=False) for table in (rows, fits))
        coverage = by.apply(lambda own: own.groupby("kind", sort=False)["covered"].mean())
        print(coverage.join(of_fits[["converged", "likeness"]].mean()).round(3).to_string(), end="\n\n")
