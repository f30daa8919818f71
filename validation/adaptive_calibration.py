"""Does estimation stay right when tasks follow the answers? ``python -m validation.adaptive_calibration``.

`sbc` draws each population from the estimator's own prior, lets the policy interview its people, and ranks
the truth among the draws. `recovery` holds one population fixed and uses the default prior: it gives the
coverage of individual 90% intervals, and the bias in the means beside a fixed design's.
"""

import argparse

import numpy as np
import pandas as pd

from choosery import HierarchicalBayes, Study
from choosery.comparison.strategies import chooser_of_kind
from choosery.design.policies import make_policy
from choosery.simulate.people import People, draw_people
from choosery.simulate.respondents import interview
from validation.adaptive_gain import example
from validation.bayes_calibration import World, calibration, uniformity

SMALL = Study.from_dict(
    {
        "attributes": {name: {"levels": [1, 2, 3], "better": "higher"} for name in "abc"},
        "model": {"complexity": ["tradeoffs"]},
        "design": {"alternatives": 3, "tasks": 6},
    }
)


def sbc(kind, replicates, people=48, first_kept=1):
    """Ranks of the truth. Dropping the steps before ``first_kept`` shows how much the check can notice."""
    study = chooser_of_kind(SMALL, kind)
    policy = make_policy(study)

    def answers(latent, rng):
        choices = interview(study, policy, People(latent, {}), int(rng.integers(2**63)), threads=1).choices
        return choices.select(choices.tasks.context["step"] >= first_kept)

    typical = answers(draw_people(study, people, 0).latent, np.random.default_rng(0))
    return calibration(World(study, typical, interview=answers), replicates)


def recovery(study, kind, replicates, people):
    """A row for each replicate: the share covered, and each mean's error in SDs between people."""
    policy, truth = make_policy(chooser_of_kind(study, kind), threads=1), study.prior
    method, rows = HierarchicalBayes(chains=2, draws=400), []
    for seed in range(replicates):
        simulation = interview(study, policy, draw_people(study, people, seed), seed, threads=1)
        choices, latent = simulation.choices, simulation.people.latent
        fit = method.estimate(study, choices, np.ones(len(choices), bool), seed=seed, threads=1)
        low, high = np.quantile(fit.individuals.draws, [0.05, 0.95], axis=0)
        errors = (fit.point.mean[0, 0] - truth.mean) / np.sqrt(truth.covariance.diagonal())
        covered = ((low <= latent) & (latent <= high)).mean()
        rows.append({"covered": covered} | dict(zip(truth.names, errors, strict=True)))
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=120, help="for ranks; a tenth for recovery")
    replicates = parser.parse_args().replicates
    for kind in "sequential", "published":
        ranks = sbc(kind, replicates)
        print(
            f"{kind}: uniformity p = {uniformity(ranks):.2f}; 95% intervals hold {ranks.covered.mean():.1%}"
        )
    cut = sbc("sequential", replicates // 2, first_kept=4)
    print(f"without the first three tasks: uniformity p = {uniformity(cut):.1g}")
    kinds = "homogeneous", "sequential"
    found = {kind: recovery(example("health", 2), kind, replicates // 10, people=200) for kind in kinds}
    print(pd.concat({kind: rows.agg(["mean", "sem"]).T for kind, rows in found.items()}, axis=1).round(3))


if __name__ == "__main__":
    main()
