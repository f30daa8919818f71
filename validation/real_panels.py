"""How well each prior predicts real people's other answers: ``python -m validation.real_panels``.

"150 × 6" fits the first six tasks of the first 150 people, and scores their others. "All" holds out
everybody's last three tasks. The score is the mean log-likelihood of a held-out task, from each person's own
posterior. The fixed priors get at most 1,000 draws a chain, since some of them never converge.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import choosery
from benchmarks.harness import REFERENCE
from choosery.analysis.holdout import score_answers
from choosery.core.tasks import Choices
from choosery.estimate.fitting import fit_choices
from choosery.io.answers.choices import parse_choices

FIXED = {str(sizes): choosery.WeakPrior(sizes) for sizes in [(10, 2.5), (2.5, 1), (2.5, 0.5), (1.5, 0.25)]}
FIXED["bayesm"] = "bayesm"


def panels() -> Iterator[tuple[str, choosery.Study, Choices]]:
    studies = {
        name: choosery.load_study(REFERENCE / f"studies/{name}.toml")
        for name in ("camera", "electricity", "swissmetro")
    }
    for name, study in studies.items():
        yield name, *parse_choices(study, REFERENCE / f"data/{name}.csv")
    plain = studies["swissmetro"].without_complexity()
    yield "swissmetro without complexity", *parse_choices(plain, REFERENCE / "data/swissmetro.csv")
    brands = {"levels": ["dannon", "hiland", "weight", "yoplait"]}
    yogurt = choosery.Study.from_dict({"attributes": {"price": {}, "feature": {}, "brand": brands}})
    yield "yogurt", *parse_choices(yogurt, REFERENCE / "data/yogurt.csv")
    route = {
        "attributes": {name: {} for name in ("tt", "tc", "hw", "ch")},
        "data": {"columns": {"person": "ID"}},
    }
    yield (
        "swiss route",
        *parse_choices(choosery.Study.from_dict(route), REFERENCE / "data/swiss_route_wide.csv"),
    )


def splits(choices: Choices) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each split's name, the tasks that are fitted, and those that are scored."""
    number = np.arange(len(choices)) - choices.starts[choices.person]
    early = number < (np.diff(choices.starts) - 3).clip(1)[choices.person]
    yield "150 × 6", (choices.person < 150) & (number < 6), (choices.person < 150) & (number >= 6)
    yield "all", early, ~early


def held_out(
    study: choosery.Study, choices: Choices, fitted: np.ndarray, scored: np.ndarray, method
) -> float:
    fit = fit_choices(study, choices, method, used=fitted)
    return float(score_answers(fit, choices.select(scored)).log_probability.mean())


def main() -> None:
    methods = {"default": choosery.HierarchicalBayes()}
    methods |= {name: choosery.HierarchicalBayes(prior, draws=1000) for name, prior in FIXED.items()}
    table = pd.DataFrame.from_dict(
        {
            f"{name}, {split}": {
                prior: held_out(study, choices, *tasks, method) for prior, method in methods.items()
            }
            for name, study, choices in panels()
            for split, *tasks in splits(choices)
        },
        orient="index",
    )
    table["behind the best"] = behind = table[list(FIXED)].max(axis=1) - table["default"]
    print(table.round(4).to_string())
    print(f"Behind by {behind.mean():.4f} on average, and {behind.max():.4f} at worst")


if __name__ == "__main__":
    main()
