"""Fits and downloads, done in a process of the lowest priority so that no page waits for it."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from typing import TYPE_CHECKING, Any

from choosery.errors import ChooseryError

if TYPE_CHECKING:
    import pandas as pd

    from choosery.core.study import Study
    from choosery.survey.storage.database import Database
    from choosery.survey.storage.launch import Launch

MOST_PEOPLE_FITTED = 2000


def run_job(database: "Database", job: str, out: str = "") -> dict[str, Any]:
    """The result of a job: "estimates", "prior", or a table of the export written to ``out``.

    One that failed has a ``problem``, and ``again`` if the same answers are worth another try.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "choosery.survey.background"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
    ) as process:
        assert process.stdin
        assert process.stdout
        # Not as an argument, where other users of the machine could read a password.
        url = database.url.render_as_string(hide_password=False)
        process.stdin.write(json.dumps([url, job, out]).encode() + b"\n")
        process.stdin.flush()
        result = process.stdout.read()
    if not result:
        return {"problem": "The work stopped. See the server's log.", "again": True}
    return json.loads(result)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(os, "nice"):
        os.nice(19)
    url, job, out = json.loads(sys.stdin.readline())
    # On Windows, loading NumPy or SciPy hangs while standard input is being read, so the pipe moves off it.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_the_server, args=(pipe,), daemon=True).start()
    try:
        result = _work(url, job, out)
    except ChooseryError as error:
        result = {"problem": str(error)}
    print(json.dumps(result), flush=True)


def _end_with_the_server(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


def _work(url: str, job: str, out: str) -> dict[str, Any]:
    from sqlalchemy import make_url

    from choosery.io.tables.writing import write_table
    from choosery.survey.export import collect
    from choosery.survey.game.bonus import write_bonuses
    from choosery.survey.storage import launch
    from choosery.survey.storage.database import Database

    with closing(Database(make_url(url))) as database:
        collected = collect(database, without=["unfinished"] if job == "prior" else [])
        with database.reading() as connection:
            fielded = launch.read(connection)
    if out:
        (write_bonuses if job == "bonuses" else write_table)(getattr(collected, job), out)
        return {}
    choices = collected.choices
    latest = choices[choices["person"].isin(choices["person"].unique()[-MOST_PEOPLE_FITTED:])]
    assert fielded
    return _prior(collected.study, latest, fielded) if job == "prior" else _estimates(collected.study, latest)


def _prior(study: "Study", choices: "pd.DataFrame", launch: "Launch") -> dict[str, Any]:
    from choosery.core.policy import learns_prior
    from choosery.design.adaptive.sequential import SequentialPolicy
    from choosery.design.policies import make_policy
    from choosery.estimate.learnt_prior import learn_prior
    from choosery.survey.questionnaire.variants import Variants
    from choosery.survey.storage.priors import packed

    prior, rehearsed = learn_prior(study, choices, threads=1), {}
    for name, arm in Variants(study).designs.items():
        policy = make_policy(arm, launch.tasks(arm.experiment.labels, name), seed=launch.seed)
        if isinstance(policy, SequentialPolicy) and learns_prior(arm):
            rehearsed[name] = packed(policy.rehearsed(prior, choices["person"].nunique()))
    return rehearsed.pop("", packed(prior)) | {"arms": rehearsed}


def _estimates(study: "Study", choices: "pd.DataFrame") -> dict[str, Any]:
    from choosery.estimate.fitting import fit

    result = fit(study, choices, "hb", threads=1)
    table = result.parameters.assign(spread=result.spread["estimate"]).reset_index(names="name")
    return {
        "made": time.time(),
        "people": len(result.choices.people),
        "converged": result.converged,
        "rows": json.loads(table.to_json(orient="records", double_precision=15)),
    }


if __name__ == "__main__":
    _main()
