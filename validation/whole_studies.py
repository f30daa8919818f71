"""Do the default designs win the whole study? ``python -m validation.whole_studies [--replications N]``.

Each study is simulated and fitted as `choosery compare` does it, with the prior right and wrong. A run goes
on from the replications that are in ``--out``.
"""

import argparse
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t as student

import choosery
from choosery.comparison import summaries
from choosery.comparison.complexity.setting import paper_study
from validation.adaptive_gain import effects_study

PEOPLE = 200
ROOT = Path(__file__).parents[1]
OUTCOMES = {
    "rmse_mean": "Means",
    "rmse_individual": "Individuals",
    "rmse_wtp": "WTP",
    "rmse_shares": "Shares",
}
TUNED = ("starter", "health", "published", "wide")
"""The criteria's constants were chosen with these in view. The others were first run by this script."""
WIDE = ("wide", "holidays")
CONTESTS = (
    ("homogeneous", "pooled"),
    ("homogeneous", "random"),
    ("homogeneous", "homogeneous-plain"),
    ("sequential", "homogeneous"),
    ("sequential", "pooled"),
)
HOLIDAYS = {
    "attributes": {
        "price": {"levels": [400, 600, 800], "better": "lower"},
        "flight": {"levels": [2, 5, 8], "better": "lower"},
        "stars": {"levels": [3, 4, 5], "better": "higher"},
        "setting": {"levels": ["beach", "city", "mountains"], "coding": "effects"},
        "meals": {"levels": ["none", "included"], "better": "higher"},
    },
    "model": {"complexity": ["differing_attributes"]},
    "design": {"alternatives": 3, "tasks": 14, "blocks": 3},
    "prior": {
        "price": {"mean": -0.006, "sd": 0.007, "doubt": 0.001},
        "flight": {"mean": -0.2, "sd": 0.5, "doubt": 0.05},
        "stars": {"mean": 0.8, "sd": 1.5, "doubt": 0.2},
        "setting.beach": {"mean": 0.5, "sd": 2, "doubt": 0.2},
        "setting.city": {"mean": -0.2, "sd": 2, "doubt": 0.2},
        "meals.included": {"mean": 0.7, "sd": 2, "doubt": 0.2},
        "complexity.differing_attributes": {"mean": -0.25, "sd": 0.15, "doubt": 0.1},
    },
}


def studies() -> dict[str, choosery.Study]:
    unset = {"kind": None, "initial_tasks": None, "criterion": None}
    return {
        "starter": choosery.load_study(files("choosery.cli") / "starter.toml"),
        "health": choosery.load_study(ROOT / "examples/health.toml"),
        "published": paper_study().changed(model={"centre": True}, design=unset, adaptive=None),
        "wide": effects_study("medium", sd=2).changed(design=unset | {"tasks": 16, "blocks": 4}),
        "pricing": choosery.load_study(ROOT / "examples/pricing.toml"),
        "transport": choosery.load_study(ROOT / "examples/transport.toml"),
        "heating": choosery.load_study(ROOT / "benchmarks/heating.toml").changed(covariates=None),
        "holidays": choosery.Study.from_dict(HOLIDAYS),
    }


def wrong(study: choosery.Study) -> choosery.Population:
    """The tastes are in turn half and one and a half times the prior's, and the covariance is doubled."""
    prior, tastes = study.prior, len(study.model.terms)
    factor, mean = np.resize([0.5, 1.5], tastes), prior.mean.copy()
    mean[:tastes] = np.where(study.model.signs, mean[:tastes] + np.log(factor), mean[:tastes] * factor)
    return replace(prior, mean=mean, covariance=2 * prior.covariance)


def fits_of(name: str, study: choosery.Study, out: Path, **options) -> pd.DataFrame:
    """A row for each prior, strategy, length and replication."""
    strategies = ["homogeneous", "pooled", "random", "sequential"]
    strategies += ["homogeneous-plain"] * bool(study.model.measures)
    tasks, options = study.experiment.rules.tasks, options | {"people": PEOPLE, "lengths": []}
    runs = {
        prior: choosery.run_study(study, strategies, truth=truth, out=out / f"{name}-{prior}", **options).fits
        for prior, truth in {"right": None, "wrong": wrong(study)}.items()
    }
    for length in (tasks // 2, 3 * tasks // 4) if name in WIDE else ():
        shorter = study.changed(design={"tasks": length})
        fits = choosery.run_study(shorter, ["sequential"], out=out / f"{name}-{length}", **options).fits
        runs["right"] = pd.concat([runs["right"], fits])
    fits = pd.concat(runs, names=["prior"]).reset_index("prior").reset_index(drop=True)
    return fits.assign(study=name, whole=fits["tasks"] == tasks)


def log_ratios(fits: pd.DataFrame, first: str, second: str) -> pd.DataFrame:
    """Of the first strategy's errors to the second's, by study, prior and replication."""
    errors = fits[fits["whole"]].set_index(["strategy", "study", "prior", "replication"])[list(OUTCOMES)]
    return np.log(errors.loc[first] / errors.loc[second]).dropna(how="all").rename(columns=OUTCOMES)


def ratio(logs: pd.Series) -> str:
    """The geometric mean, with a 95% interval. A replication's cases share random numbers, so count once."""
    by_replication = logs.groupby("replication").mean().dropna()
    if len(by_replication) < 2:
        return "–"
    margin = student.ppf(0.975, len(by_replication) - 1) * by_replication.sem()
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp(by_replication.mean() + margin * np.array([0, -1, 1])))


def contest(fits: pd.DataFrame, first: str, second: str) -> pd.DataFrame:
    logs = log_ratios(fits, first, second)
    study, prior = (logs.index.get_level_values(level) for level in ("study", "prior"))
    groups = {"all": study.notna(), "untouched": ~study.isin(TUNED)}
    groups |= {f"prior {each}": prior == each for each in ("right", "wrong")}
    groups |= {each: study == each for each in fits["study"].unique() if each in study}
    return pd.DataFrame({name: logs[rows].apply(ratio) for name, rows in groups.items()}).T


def tasks_needed(fits: pd.DataFrame, name: str) -> pd.Series:
    """For the adaptive design to reach the default fixed one's individual error."""
    fits = fits.query("study == @name and prior == 'right'")
    adaptive = fits.query("strategy == 'sequential'")
    errors = adaptive.pivot(index="replication", columns="tasks", values="rmse_individual")
    return pd.Series(
        summaries.tasks_needed(errors, fits.query("strategy == 'homogeneous'")["rmse_individual"])
    )


def main() -> None:
    parser, known = argparse.ArgumentParser(description=__doc__), studies()
    parser.add_argument("--studies", nargs="+", choices=known, default=list(known))
    parser.add_argument("--replications", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path(".cache/whole_studies"))
    parser.add_argument("--threads", type=int)
    options = vars(parser.parse_args())
    fits = pd.concat([fits_of(name, known[name], **options) for name in options.pop("studies")])
    print(f"{fits['converged'].mean():.1%} of {len(fits)} fits converged.")
    for first, second in CONTESTS:
        if second in set(fits["strategy"]):
            print(f"\n{first} over {second}\n{contest(fits, first, second).to_string()}")
    for name in set(WIDE) & set(fits["study"]):
        print(f"\nAdaptive tasks needed, {name}\n{tasks_needed(fits, name).round(1).to_string()}")


if __name__ == "__main__":
    main()
