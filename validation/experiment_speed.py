"""Time each trial of a repeated-choice experiment over HTTP, as its page's script plays it.

One simulated respondent plays 1,000 trials on each database. It fails if the last trials take half as long
again as the first, or if the export or the bonus differs from what was played.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from choosery import export_answers, load_study
from validation.survey_rig import Screen, Server, postgres

TRIALS, COMPARED = 1000, 200
STUDY = f"""lotteries = {{ file = "lotteries.csv", trials = {TRIALS} }}
bonus = {{ per_point = 0.01, unit = "£{{}}" }}"""


def played(folder: Path, database: str) -> np.ndarray:
    """The milliseconds that each trial took."""
    (folder / "lotteries.csv").write_text("problem,option,payoff,probability\np,A,3,1\np,B,4,0.8\np,B,0,0.2")
    (study := folder / "study.toml").write_text(STUDY, encoding="utf-8")
    with (
        Server(study, database) as server,
        httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False, timeout=120) as client,
    ):

        def send(screen: Screen, query: str = "", **fields: int) -> Screen:
            return Screen(client.post(f"{screen.action}{query}", data={"page": screen.token, **fields}).text)

        screen, times = send(send(Screen(client.get("/?PROLIFIC_PID=ann").text))), []
        for trial in range(TRIALS):
            start = time.perf_counter()
            screen = send(screen, "?in_place", choice=1 + trial % 2)
            times.append(1000 * (time.perf_counter() - start))
        send(screen)
        client.get(server.links["dashboard"])
        bonuses = client.get("/dashboard/bonuses.csv").text
    trials = export_answers(load_study(study), database).choices
    assert trials["position"].tolist() == [1, 2] * (TRIALS // 2)
    assert bonuses == f"ann,{trials['earned'].sum() / 100:.2f}\n"
    return np.array(times)


def main() -> int:
    grew = False
    with TemporaryDirectory() as folder, postgres() as cluster:
        for name, database in ("SQLite", f"{folder}/answers.sqlite"), ("PostgreSQL", cluster.new_database()):
            times = played(Path(folder), database)
            first, last = np.median(times[:COMPARED]), np.median(times[-COMPARED:])
            print(
                f"{name}: median {np.median(times):.1f} ms, 99th percentile {np.percentile(times, 99):.1f}; "
                f"median of the first {COMPARED} {first:.1f}, of the last {last:.1f}"
            )
            grew |= last > 1.5 * first
    return int(grew)


if __name__ == "__main__":
    sys.exit(main())
