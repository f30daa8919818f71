"""Speed is the smallest bulk effective sample size (ESS) over the means and SDs, divided by all the time
that the fit takes, warm-up included, on one thread. Against bayesm, both sides use bayesm's default priors
and the same estimator of ESS. bayesm runs one chain of 40,000 iterations, of which the first fifth is
dropped; its figure is rough even so. choosery's is the median over three seeds, and its time also
covers diagnostics and each person's estimates. Rows marked "to convergence" are whole commands under
defaults, on every core. The cost of complexity is the plain model's speed over that of the model with
complexity, on the same answers, each the median over three seeds.
"""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import choosery
from benchmarks.harness import REFERENCE, Result, command, program, timed
from choosery.estimate.fitting import fit_choices
from choosery.io.answers.choices import parse_choices

PEER_SCRIPT = Path(__file__).with_name("hb_bayesm.R")
STARTER = Path(choosery.__file__).parent / "cli" / "starter.toml"
ITERATIONS = 40_000


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from simulated_complexity()
        if (REFERENCE / "data").is_dir():
            yield published_population()
            for data in "camera", "electricity":
                yield against_bayesm(data, folder)
            yield from separable_answers(folder)
            yield from camera(folder)
            yield from swissmetro(folder)
        else:
            yield Result("Public data sets", "library", float("nan"), "", peer="absent, so not measured")


def files(data):
    return REFERENCE / f"studies/{data}.toml", REFERENCE / f"data/{data}.csv"


def parsed(data):
    study, answers = files(data)
    return parse_choices(choosery.load_study(study), answers)


def speed(study, choices, seeds=3, **options):
    """The smallest ESS a second."""
    fit_choices(study, choices, choosery.HierarchicalBayes(warm_up=20, draws=10), threads=1)
    method = choosery.HierarchicalBayes(**options)
    fits = (fit_choices(study, choices, method, seed=seed, threads=1) for seed in range(seeds))
    return float(np.median([fit.statistics["min_ess"] / fit.seconds for fit in fits]))


def has_bayesm():
    rscript = shutil.which("Rscript")
    return rscript and not subprocess.run([rscript, "-e", "library(bayesm)"], capture_output=True).returncode


def by_bayesm(data, folder, iterations, components=1, held_out=0):
    """Its smallest ESS a second, and its mean log-likelihood of a held-out task."""
    given = files(data)[1], iterations, components, held_out, folder / "draws.csv"
    seconds, score = map(float, program(shutil.which("Rscript"), PEER_SCRIPT, *given).out.split())
    draws = pd.read_csv(folder / "draws.csv").to_numpy().T
    return array_stats.ess(draws[:, None, draws.shape[1] // 5 :]).min() / seconds, score


def against_bayesm(data, folder):
    ours, default = (speed(*parsed(data), prior=prior) for prior in ("bayesm", "shared"))
    if not has_bayesm():
        return Result(f"Speed, {data}", "library", ours, "ESS/s", peer="bayesm is absent, so not measured")
    theirs, _ = by_bayesm(data, folder, ITERATIONS)
    peer = f"{ours:.0f} ESS/s, and {default:.0f} under the default prior; bayesm {theirs:.2f}"
    return Result(f"Speed against bayesm, {data}", "library", ours / theirs, "×", at_least=150, peer=peer)


def simulated_complexity():
    study = choosery.load_study(STARTER)
    answers = choosery.simulate_choices(study, people=300, seed=1)
    common = study.changed(model={"common": ["complexity"]})
    plain, shared, varying = (
        speed(*parse_choices(each, answers)) for each in (study.without_complexity(), common, study)
    )
    yield cost_of_complexity("common to 300 simulated people, starter study", plain, shared)
    yield cost_of_complexity("varying between them", plain, varying)


def published_population():
    study = choosery.load_study(REFERENCE / "studies/complexity.toml")
    answers = choosery.simulate_choices(study, people=300, seed=1)
    speeds = (speed(*parse_choices(each, answers)) for each in (study.without_complexity(), study))
    return cost_of_complexity("varying between 300 simulated people of the published population", *speeds)


def cost_of_complexity(data, plain, full):
    peer = f"{full:.0f} ESS/s; the plain model {plain:.0f}"
    return Result(f"Cost of complexity {data}", "library", plain / full, "×", at_most=5, peer=peer)


def separable_answers(folder):
    cases = {
        "inflated_scale": "150 simulated people, 8 pairs, 16 coefficients",
        "inflated_by_covariates": "200 simulated people, 8 pairs, 11 coefficients, 4 idle covariates",
        "idle_complexity": "200 simulated people, 8 pairs, 9 coefficients, 3 idle measures of complexity",
    }
    for case, what in cases.items():
        inputs = (REFERENCE / "cases" / case / name for name in ("study.toml", "answers.csv"))
        yield to_convergence(what, inputs, folder, at_most=10)[0]


def camera(folder):
    fit = partial(fit_choices, *parsed("camera"), "hb")
    (one, first), (two, second) = (timed(partial(fit, threads=threads), 3) for threads in (1, 2))
    if not np.array_equal(first.draws.covariance, second.draws.covariance):
        raise AssertionError("The draws depend on the number of threads.")
    peer = f"{two:.2f} s; one thread {one:.2f} s, with identical draws"
    yield Result("Two threads, camera", "library", one / two, "×", at_least=1.7, peer=peer)
    yield to_convergence("Camera", files("camera"), folder)[0]


def swissmetro(folder):
    yield to_convergence("Swissmetro, 8 correlated coefficients", files("swissmetro"), folder, at_most=60)[0]
    study, choices = parsed("swissmetro")
    speeds = (speed(each, choices) for each in (study.without_complexity(), study))
    yield cost_of_complexity("varying between people, Swissmetro", *speeds)


def to_convergence(what, inputs, folder, at_most=None):
    done = command("fit", *inputs, "--out", folder / "fit.nc", "--json")
    facts = done.json
    reached = f"ESS {facts['min_ess']:.0f}, R-hat {facts['max_rhat']:.3f}"
    seconds = done.seconds if facts["converged"] else float("inf")
    row = Result(f"{what}, to convergence", "command", seconds, "s", at_most, None, reached, done.megabytes)
    return row, facts["min_ess"]
