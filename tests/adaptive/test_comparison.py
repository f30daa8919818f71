import os
import signal
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from choosery import HierarchicalBayes, InputError, Study, Truth, find_design, run_study, write_study
from choosery.comparison import running
from choosery.comparison.summaries import interval, tasks_needed

STUDY = Study.from_dict(
    {
        "title": "<b>Seats</b>",
        "attributes": {
            "price": {"levels": [1, 2, 3], "better": "lower"},
            "speed": {"levels": [1, 2, 3], "better": "higher"},
            "seat": {"levels": ["basic", "wide", "bed"], "better": "higher"},
        },
        "model": {"complexity": ["tradeoffs"]},
        "design": {"alternatives": 2, "tasks": 4},
    }
)
SMALL = {
    "people": 16,
    "replications": 2,
    "lengths": [],
    "method": HierarchicalBayes(chains=2, warm_up=20, draws=30),
    "threads": 1,
}


def test_strategies_are_paired_so_that_twins_tie_exactly():
    design = find_design(STUDY, threads=1)
    result = run_study(STUDY, {"one": design, "twin": design, "other": "heterogeneous-plain"}, **SMALL)
    changes = result.changes.set_index("strategy")[["estimate", "low", "high"]]
    assert (changes.loc["twin"] == 0).all(axis=None)
    assert (changes.loc["other"] != 0).all(axis=None)
    assert result.convergence["unconverged"].tolist() == [2, 2, 2]
    assert result.fits["rmse_individual"].nunique() == 4


def test_more_tasks_give_smaller_errors_and_better_predictions():
    options = SMALL | {"people": 60, "lengths": [20], "method": HierarchicalBayes(chains=2, draws=100)}
    result = run_study(STUDY, ["homogeneous"], truth=Truth(inflation=4, complexity=False), **options)
    means = result.fits.groupby("tasks")[["rmse_individual", "hit_rate"]].mean()
    spread = np.sqrt(4 * STUDY.without_complexity().prior.covariance.diagonal().mean())
    assert means["rmse_individual"][20] < 0.8 * means["rmse_individual"][4]
    assert means["rmse_individual"][20] < 0.8 * spread
    assert 1 > means["hit_rate"][20] > means["hit_rate"][4] > 0.5
    assert "theta_rmse_mean" not in result.fits


def test_errors_do_not_depend_on_the_unit_of_price():
    design, cents = find_design(STUDY, threads=1), {"price": {"levels": [128, 256, 384]}}
    usual = run_study(STUDY, {"given": design}, **SMALL).summary
    scaled = run_study(
        STUDY.changed(attributes=cents), {"given": design.eval("price = price * 128")}, **SMALL
    )
    assert scaled.summary["estimate"].to_numpy() == pytest.approx(usual["estimate"].to_numpy(), rel=0.02)


def test_a_run_resumes_where_it_stopped_and_refuses_another_plans_folder(tmp_path, monkeypatch):
    real, calls = running.replicate, []

    def interrupted(*job):
        calls.append(job[1])
        if calls == [1, 2]:
            raise KeyboardInterrupt
        return real(*job)

    options = SMALL | {"replications": 3}
    whole = run_study(STUDY, ["sequential"], **options)
    monkeypatch.setattr(running, "replicate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_study(STUDY, ["sequential"], out=tmp_path, **options)
    assert run_study(STUDY, ["sequential"], out=tmp_path, **options).fits.equals(whole.fits)
    assert calls == [1, 2, 2, 3]
    with pytest.raises(InputError, match="another study or truth"):
        run_study(
            STUDY,
            ["sequential"],
            truth=replace(STUDY.prior, mean=STUDY.prior.mean * 2),
            out=tmp_path,
            **options,
        )


def test_a_cluster_that_loses_a_worker_gives_the_same_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    options, killed = SMALL | {"replications": 12}, []

    def kill_a_busy_worker(cluster):
        deadline = time.monotonic() + 600
        while not killed and time.monotonic() < deadline:
            busy = [worker for worker in list(cluster.scheduler.workers.values()) if worker.processing]
            if busy and list((tmp_path / "checkpoints").glob("0*.json")):
                nanny = next(n for n in cluster.workers.values() if n.worker_address == busy[0].address)
                os.kill(nanny.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
                killed.append(len(list((tmp_path / "checkpoints").glob("0*.json"))))
            time.sleep(0.005)

    alone = run_study(STUDY, ["homogeneous", "sequential"], **options)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path / "dask"),
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        threading.Thread(target=kill_a_busy_worker, args=[cluster], daemon=True).start()
        options |= {"out": tmp_path, "scheduler": cluster.scheduler_address}
        together = run_study(STUDY, ["homogeneous", "sequential"], **options)
    assert 0 < killed[0] < 12
    assert together.fits.equals(alone.fits)


def test_intervals_are_students():
    values = pd.Series([1.0, 2.5, 2.0, 4.0])
    found = interval(values)
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize(("precision", "tasks"), [(8, 7), (2, -np.inf), (20, np.inf)])
def test_tasks_needed_when_precision_is_one_plus_tasks(precision, tasks):
    luck = pd.Series([0.8, 1.0, 1.3])
    errors = pd.DataFrame({length: luck / np.sqrt(1 + length) for length in (4, 8, 12)})
    assert list(tasks_needed(errors, luck / np.sqrt(precision)).values()) == pytest.approx([tasks] * 3)


def test_the_command(run):
    write_study(STUDY, "study.toml")
    find_design(STUDY, threads=1).to_csv("mine.csv", index=False)
    options = "--people", 16, "--replications", 2, "--threads", 1, "--out", "compared", "--shift", 0.5
    arguments = "compare", "study.toml", "--strategies", "mine.csv", "published", "--lengths", 6, *options
    designs = run(*arguments, "--json").json["designs"]
    assert [(design["design"], design["fits"]) for design in designs] == [("mine.csv", 2), ("published", 4)]
    assert designs[0]["tasks_needed"]["estimate"] == 4
    assert designs[1]["rmse_mean"]["low"] < designs[1]["rmse_mean"]["estimate"]
    assert "Hold-out hit rate" in run(*arguments).out
    assert "<b>Seats" not in Path("compared/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--strategies", "sequental"], 'Did you mean "sequential"'),
        (["--replications", 1], "2 or more"),
        (["--replications", 10**6], "limit"),
        (["--inflation", -1], "inflation"),
        (["--lengths", 0], "from 1"),
        (["--people", 3], "10 or more"),
        (["--scheduler", "nonsense://"], "no Dask scheduler"),
    ],
)
def test_refusals(run, options, message):
    write_study(STUDY, "study.toml")
    outcome = run("compare", "study.toml", "--out", "compared", *options)
    assert (outcome.status, message in outcome.err) == (2, True)
