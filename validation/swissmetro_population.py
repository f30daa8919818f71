"""Estimate the population of the six-design study's third reading, and store it in the package.

python -m validation.swissmetro_population swissmetro.dat
"""

import sys
from pathlib import Path

import numpy as np

import choosery
from choosery.comparison.complexity.readings import SWISSMETRO, three_by_three

STUDY = Path(__file__).parents[1] / "examples/swissmetro/study.toml"
HEADER = """\
# Estimated from the Swissmetro data (Bierlaire, Axhausen and Abay, 2001) by validation/swissmetro_population.py.
# Level 1 is an attribute's upper quartile in the data, and level 3 its lower quartile. The range is the data's.
"""  # noqa: E501


def on_three_levels(fit):
    """The fit's tastes and θ, with each attribute rescaled so that its quartiles are levels 3 and 1.

    The ranges move with the attributes, so every task keeps its complexity and its choice probabilities.
    """
    tasks, attributes, steps = fit.answers.tasks, {}, []
    for a, attribute in enumerate(fit.study.experiment.attributes):
        lower, upper = np.quantile(tasks.values[..., a][tasks.available], [0.25, 0.75])
        steps.append((lower - upper) / 2)
        attributes[attribute.name] = {"range": sorted(1 + (np.array(attribute.range) - upper) / steps[-1])}
    study = three_by_three(list(attributes)).changed(attributes=attributes)
    found = fit.population.only(study.model.names)
    unit = np.append(steps, np.ones(len(study.model.measures)))
    mean, covariance = (found.mean * unit).round(4), (found.covariance * np.outer(unit, unit)).round(4)
    return study.with_prior(choosery.Population(found.names, mean, covariance, np.zeros_like(covariance)))


def main(answers):
    fit = choosery.fit(choosery.load_study(STUDY).changed(model={"centre": False}), answers, threads=1)
    print(fit)
    if not fit.converged:
        sys.exit("The fit did not converge, so nothing was stored.")
    choosery.write_study(on_three_levels(fit), SWISSMETRO)
    SWISSMETRO.write_text(HEADER + SWISSMETRO.read_text(encoding="utf-8"), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
