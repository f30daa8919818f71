"""I-SAW's rivals, on the Iowa gambling data's 504 real people (100 trials each) and on Gershman's 44. Joint
estimates run under defaults until they converge, on both cores; a time is given only if they do.

The peer is CmdStan, which the variable CMDSTAN must name (conda-forge's cmdstan will do). It samples the same
PVL-delta model, with the same priors and correlations, by two chains of 200 draws. Stan is given a head
start: it begins at choosery's draws, with their variances as its metric, and only tunes its step. Its time
leaves out that tuning, its compiling and any wait for a core, while choosery's is that of the whole fit. Both
are scored by the median bulk effective sample size of the means, SDs and correlations. Stan's chains are too
short to converge, which flatters that figure. The ratio counts only if choosery's population explains the
trials at least as well as Stan's, by importance sampling of each person's traits.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.spatial.distance import squareform
from scipy.stats import multivariate_normal

from benchmarks.harness import REFERENCE, Result, command, timed
from choosery import learning
from choosery.learning.data.conditions import cells_of
from choosery.runtime.seeds import sobol_normals

IOWA = REFERENCE / "data" / "igt_steingroever2015.csv.gz"
BANDIT = REFERENCE / "data" / "gershman2018_exp2.csv.gz"
# With under 20 draws of warm-up, Stan keeps the metric that it is given.
_CHAINS, _WARM_UP, _DRAWS = 2, 19, 200


def run() -> Iterator[Result]:
    if not IOWA.exists():
        return
    trials = learning.read_trials(IOWA)
    learning.fit_jointly(BANDIT, model="delta")
    for model in "delta", "pvl-delta", "pvl-decay", "orl":
        seconds, fit = timed(partial(learning.fit_jointly, trials, model=model))
        what = f"Joint estimate of {model}, Iowa's 504 people"
        yield Result(what, "library", seconds if fit.converged else np.nan, "s", at_most=20)
        if model == "pvl-delta" and "CMDSTAN" in os.environ:
            yield _against_stan(fit, seconds, *_stan(trials, fit))
    yield from _growth()
    for what, options, state in (
        ("delta --pooled, Gershman's 44 people", [BANDIT, "--model", "delta", "--pooled"], {}),
        ("delta, Gershman's 44 people", [BANDIT, "--model", "delta"], {}),
        ("delta, Gershman's 44 people, first run", [BANDIT, "--model", "delta"], {"cold": True}),
        ("pvl-delta, Iowa's 504 people", [IOWA, "--model", "pvl-delta"], {}),
    ):
        done = command("learn", "fit", *options, **state)
        seconds = np.nan if done.status else done.seconds
        yield Result(f"learn fit --model {what}", "command", seconds, "s", megabytes=done.megabytes)
    done = command("learn", "compare", BANDIT)
    yield Result(
        "learn compare, every learner on Gershman's 44 people",
        "command",
        done.seconds,
        "s",
        megabytes=done.megabytes,
    )


def _growth() -> Iterator[Result]:
    problems, times = learning.random_lotteries(2, seed=3).assign(trials=50, feedback="partial"), []
    for people in 200, 2000:
        trials = learning.simulate_learner(problems, "delta", people=people, seed=people)[0]
        seconds, fit = timed(partial(learning.fit_jointly, trials, model="delta"))
        times.append(seconds if fit.converged else np.nan)
    what, peer = (
        "Joint estimate of delta, 2,000 simulated people over 200",
        f"{times[1]:.1f} s and {times[0]:.1f} s",
    )
    yield Result(what, "library", times[1] / times[0], "×", at_most=11, peer=peer)


def _against_stan(fit: learning.JointFit, seconds: float, theirs: np.ndarray, their_seconds: float) -> Result:
    ours = np.array(list(fit.posterior.quantities.values()))
    rate, their_rate = (
        np.median(array_stats.ess(draws)) / taken
        for draws, taken in ((ours, seconds), (theirs, their_seconds))
    )
    lead = np.subtract(*marginal_log_likelihoods(fit, [draws.mean(axis=(1, 2)) for draws in (ours, theirs)]))
    quality = f"R-hat up to {array_stats.rhat(theirs).max():.2f}; log-likelihood {lead:.1f} lower"
    peer = f"{rate:.1f} a second against Stan's {their_rate:.3f} ({their_seconds:.0f} s; {quality})"
    ratio = rate / their_rate if lead > -1 else np.nan
    return Result(
        "Effective draws a second of pvl-delta, against Stan", "library", ratio, "×", at_least=20, peer=peer
    )


def marginal_log_likelihoods(fit: learning.JointFit, populations: list[np.ndarray]) -> list[float]:
    """Each population is its four means, four SDs and six correlations. All meet the same draws."""
    normals = []
    for mean, sds, pairs in (np.split(each, [4, 8]) for each in populations):
        normals.append(multivariate_normal(mean, (squareform(pairs) + np.eye(4)) * np.outer(sds, sds)))
    wide = multivariate_normal(normals[0].mean, 2 * normals[0].cov)
    draws = wide.mean + sobol_normals(2**17, 4, np.random.default_rng(0)) @ np.linalg.cholesky(wide.cov).T
    likelihood, people = fit.learner.likelihood(fit.trials, cells_of(fit.trials), 1), len(fit.trials.people)
    weights = np.array([each.logpdf(draws) - wide.logpdf(draws) for each in normals]).T - np.log(len(draws))
    totals = np.full((len(normals), people), -np.inf)
    for draw, weight in zip(draws, weights, strict=True):
        totals = np.logaddexp(totals, weight[:, None] + likelihood.by_person(np.tile(draw, (people, 1))))
    return totals.sum(axis=1).tolist()


def _head_start(fit: learning.JointFit) -> tuple[list[dict], dict]:
    """Each chain's first values, and the variances of Stan's unconstrained parameters."""
    means, sds = (np.concatenate(each) for each in (fit.posterior.means, fit.posterior.sds))
    roots = np.linalg.cholesky(np.concatenate(fit.posterior.covariances)) / sds[..., None]
    partials = (roots / np.sqrt((1 - (roots**2).cumsum(axis=2) + roots**2).clip(1e-9)))[
        :, *np.tril_indices(4, -1)
    ]
    root = np.linalg.cholesky(fit.posterior.covariances.mean(axis=(0, 1)))
    own, sd = fit.posterior.latents, np.linalg.norm(root, axis=1)
    first = {
        "mean_latent": means.mean(axis=0).tolist(),
        "sd_latent": sd.tolist(),
        "root": (root / sd[:, None]).tolist(),
    }
    variances = np.concatenate(
        [each.var(axis=0).ravel() for each in (means, np.log(sds), np.arctanh(partials), own)]
    )
    return [first | {"own": own[n * len(own) // _CHAINS].tolist()} for n in range(_CHAINS)], {
        "inv_metric": variances.tolist()
    }


def _stan(trials: pd.DataFrame, fit: learning.JointFit) -> tuple[np.ndarray, float]:
    """The draws [quantity, chain, draw], and the seconds that sampling took, with a core for each chain."""
    people = trials["person"].nunique()
    data = {
        "people": people,
        "trials": len(trials) // people,
        "choice": (pd.factorize(trials["choice"])[0] + 1).reshape(people, -1).tolist(),
        "payoff": (trials.filter(like="payoff_").sum(axis=1) / 100).to_numpy().reshape(people, -1).tolist(),
    }
    names = [f"{name}_latent.{n}" for name in ("mean", "sd") for n in range(1, 5)]
    names += [f"correlation.{a + 1}.{b + 1}" for a, b in zip(*np.triu_indices(4, 1), strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        model, outputs = Path(folder, "model"), [Path(folder, f"{chain}.csv") for chain in range(_CHAINS)]
        shutil.copy(Path(__file__).with_name("learners_pvl_delta.stan"), model.with_suffix(".stan"))
        starts, metric = _head_start(fit)
        for name, content in ("data", data), ("metric", metric), *enumerate(starts):
            Path(folder, f"{name}.json").write_text(json.dumps(content))
        options = "STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true"
        subprocess.run(["make", *options, model], cwd=os.environ["CMDSTAN"], check=True, capture_output=True)
        sample = f"sample num_warmup={_WARM_UP} num_samples={_DRAWS} algorithm=hmc metric_file=metric.json"

        def run_chain(chain: int) -> float:
            """The share of its time that it had a core."""
            files = f"init={chain}.json data file=data.json output file={chain}.csv random seed=1"
            start, arguments = time.perf_counter(), f"id={chain + 1} {sample} {files}".split()
            process = subprocess.Popen(
                [model, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            return os.wait4(process.pid, 0)[2].ru_utime / (time.perf_counter() - start)

        with ThreadPoolExecutor(_CHAINS) as pool:
            shares = np.array(list(pool.map(run_chain, range(_CHAINS))))
        draws = np.array([pd.read_csv(out, comment="#")[names].to_numpy() for out in outputs])
        seconds = [float(re.findall(r"([\d.]+) seconds \(Sampling", out.read_text())[0]) for out in outputs]
    return np.moveaxis(draws, 2, 0), float(np.mean(seconds * shares))
