"""Writes the files beside it. Run it with the release that they are to come from, which was 0.1.0."""

import json
import lzma
from pathlib import Path

import numpy as np
import pandas as pd

import choosery

HERE = Path(__file__).parent
STUDY = choosery.Study.from_dict(
    {
        "title": "Simulated tea",
        "attributes": {"price": {"levels": [1, 2, 4]}, "leaf": {"levels": ["green", "white"]}},
        "covariates": {"age": {}},
        "design": {"alternatives": 3},
    }
)
METHODS = {
    "logit": "logit",
    "mixed": choosery.MixedLogit(draws=128),
    "classes": choosery.LatentClass(classes=2),
    "hb": choosery.HierarchicalBayes(chains=2, ess=100),
}


def simulated_answers(people=40, tasks=8):
    rng, shape = np.random.default_rng(1), (people, tasks, 3)
    price, white = rng.choice([1, 2, 4], shape), rng.integers(2, size=shape)
    tastes = rng.normal([-0.8, 0.7], [0.5, 1.2], (people, 1, 1, 2))
    utility = tastes[..., 0] * price + tastes[..., 1] * white + rng.gumbel(size=shape)
    person, task, alternative = np.indices(shape).reshape(3, -1)
    columns = {
        "person": [f"{n:03}" for n in person],
        "task": task + 1,
        "alternative": alternative + 1,
        "chosen": (utility == utility.max(axis=2, keepdims=True)).astype(int).ravel(),
        "price": price.ravel(),
        "leaf": np.array(["green", "white"])[white.ravel()],
        "age": rng.integers(20, 70, people)[person],
        "remark": [f"Nº {n}" for n in person],
    }
    return pd.DataFrame(columns)


answers, reported = simulated_answers(), {}
answers.to_csv(HERE / "answers.csv", index=False)
for name, method in METHODS.items():
    fit = choosery.fit(STUDY, answers, method, seed=5, threads=1)
    file = choosery.save(fit, HERE / f"{name}.nc")
    file.with_suffix(".nc.xz").write_bytes(lzma.compress(file.read_bytes()))
    file.unlink()
    reported[name] = {
        "parameters": fit.parameters.to_dict("index"),
        "spread": fit.spread.to_dict("index"),
        "statistics": fit.statistics,
        "tables": list(fit.tables),
        "converged": fit.converged,
        "shares": choosery.predict(fit, answers[["task", "alternative", "price", "leaf"]][:6])[
            "share"
        ].tolist(),
    }
(HERE / "reported.json").write_text(json.dumps(reported, indent=1))
