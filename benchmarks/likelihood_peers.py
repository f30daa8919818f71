"""One mixed logit by a peer, run in the peer's own environment: PEER FILE DRAWS RANDOM FIXED.

RANDOM and FIXED are comma-separated columns. It prints the seconds of estimation and the estimates as JSON.
"""

import json
import sys
import time

import pandas as pd


def by_xlogit(rows, draws, random, fixed):
    from xlogit import MixedLogit

    names, model = random + fixed, MixedLogit()
    began = time.perf_counter()
    model.fit(
        X=rows[names],
        y=rows["chosen"],
        varnames=names,
        alts=rows["alternative"],
        ids=rows.groupby(["person", "task"], sort=False).ngroup(),
        panels=rows["person"],
        avail=rows.get("available"),
        randvars=dict.fromkeys(random, "n"),
        n_draws=draws,
        verbose=0,
        # On Swissmetro, its default BFGS stops hundreds of units short of the maximum.
        optim_method="L-BFGS-B" if "available" in rows else "BFGS",
    )
    return time.perf_counter() - began, dict(zip(model.coeff_names, model.coeff_, strict=True))


def by_biogeme(rows, draws, random, fixed):
    from biogeme import models
    from biogeme.biogeme import BIOGEME
    from biogeme.database import Database
    from biogeme.expressions import Beta, Draws, MonteCarlo, PanelLikelihoodTrajectory, Variable, log
    from biogeme.parameters import Parameters

    rows = rows.assign(slot=rows.groupby(["person", "task"]).cumcount(), available=rows.get("available", 1))
    wide = rows.pivot(
        index=["person", "task"], columns="slot", values=[*random, *fixed, "available", "chosen"]
    )
    choice, slots = wide.pop("chosen").to_numpy().argmax(axis=1), range(rows["slot"].max() + 1)
    wide.columns = [f"{name}_{slot}" for name, slot in wide.columns]
    database = Database("answers", wide.assign(choice=choice).reset_index().astype(float))
    database.panel("person")

    tastes = {name: Beta(name, 0, None, None, 0) for name in random + fixed}
    for name in random:
        tastes[name] += Beta(f"sd.{name}", 1, None, None, 0) * Draws(f"{name}_draw", "NORMAL_MLHS")
    utility = {j: sum(taste * Variable(f"{name}_{j}") for name, taste in tastes.items()) for j in slots}
    chance = models.logit(utility, {j: Variable(f"available_{j}") for j in slots}, Variable("choice"))
    began = time.perf_counter()
    results = BIOGEME(
        database,
        log(MonteCarlo(PanelLikelihoodTrajectory(chance))),
        parameters=Parameters(),
        number_of_draws=draws,
        seed=1,
        calculating_second_derivatives="never",
        generate_html=False,
        generate_yaml=False,
        save_iterations=False,
    ).estimate()
    return time.perf_counter() - began, results.get_beta_values()


if __name__ == "__main__":
    peer, file, draws, *lists = sys.argv[1:]
    rows = pd.read_csv(file)
    random, fixed = ([name for name in names.split(",") if name] for names in lists)
    seconds, estimates = {"xlogit": by_xlogit, "biogeme": by_biogeme}[peer](rows, int(draws), random, fixed)
    print(json.dumps({"seconds": seconds, "estimates": {str(k): float(v) for k, v in estimates.items()}}))
