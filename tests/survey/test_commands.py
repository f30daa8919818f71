import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from choosery import InputError, write_study
from choosery.survey.storage import schema
from choosery.survey.storage.database import Database, database_url


@pytest.fixture
def tea(plain, tmp_path):
    write_study(plain, tmp_path / "tea.toml")
    return tmp_path / "tea.toml"


def test_export_finds_the_database_beside_the_study(run, site, plain, tea, tmp_path):
    survey = site(plain, str(tmp_path / "tea.sqlite"))
    survey.person().go_on()
    survey.person().go_on(until=2)
    survey.person().decline()
    report = run("export", tea, "--out", "choices.csv", "--people", "people.csv", "--json").json
    assert (report["people"], report["tasks"]) == (2, 5)
    assert report["outcomes"] == {"complete": 1, "unfinished": 1, "no_consent": 1}
    assert (len(pd.read_csv("choices.csv")), len(pd.read_csv("people.csv"))) == (15, 3)
    assert "4 answers from 1 " in run("export", tea, "--out", "choices.xlsx", "--without", "unfinished").out
    assert 'Did you mean "speeder"' in run("export", tea, "--out", "x.csv", "--without", "speeders").err
    assert run("export", tea, "--out", "tea.sqlite").status == 2
    site(plain.changed(title="Thé"), survey.database)
    assert "2 versions. Add --wordings" in run("export", tea, "--out", "choices.csv").out
    run("export", tea, "--out", "choices.csv", "--wordings", "wordings.csv")
    assert pd.read_csv("wordings.csv").query("key == 'title'")["text"].tolist() == ["Tea", "Thé"]
    assert len(survey.picks()) == 5


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--database", "sqlite://"], "must be a file"),
        (["--database", ":memory:"], "must be a file"),
        (["--database", "mysql://localhost/x"], "must be a file"),
        (["--database", "tea.toml"], "not a database"),
        (["--workers", 0], "--workers"),
        (["--url", "example.org"], "--url"),
        (["--design", "missing.csv"], "missing.csv"),
    ],
)
def test_serve_refuses_bad_options(run, tea, options, complaint):
    before = tea.read_bytes()
    outcome = run("serve", tea, "--port", 0, *options)
    assert (outcome.status, tea.read_bytes()) == (2, before)
    assert complaint in outcome.err


def test_serve_refuses_a_taken_port(run, tea):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run("serve", tea, "--port", taken.getsockname()[1])
    assert (outcome.status, "another --port" in outcome.err) == (2, True)


def test_messages_hide_the_databases_password(run, tea, cluster):
    address = cluster.new_database().replace("choosery@", "choosery:hunter2@") + "_absent"
    outcome = run("serve", tea, "--port", 0, "--database", address)
    assert (outcome.status, "does not exist" in outcome.err, "hunter2" in outcome.err) == (2, True, False)


def test_listens_on_loopback_and_a_new_secret_ends_the_old_on_a_running_server(live, plain):
    first = live(plain)
    sockets = psutil.Process(first.server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    signed_in = first.researcher()
    second = live(plain, None, "--new-secret")
    assert [signed_in.open(path).status for path in ("/dashboard", "/dashboard/people.csv")] == [403, 403]
    for server in first, second:
        for links, statuses in (first, [403, 404]), (second, [200, 200]):
            paths = (
                link.removeprefix(links.server.url) for link in (links.dashboard_path, links.preview_path)
            )
            assert [server.browser().open(path).status for path in paths] == statuses


def test_several_workers_share_postgres(live, plain, cluster):
    survey = live(plain, cluster.new_database(), "--workers", 2)
    for _ in range(4):
        person = survey.browser()
        person.client.headers["connection"] = "close"
        person.open().go_on()
    assert len(survey.picks()) == 16


def test_a_backup_made_while_running_can_be_served(site, plain, database, tmp_path, request):
    site(plain, database).person("ann").go_on(until=3)
    if database.startswith("postgresql"):
        cluster, dump = request.getfixturevalue("cluster"), tmp_path / "backup.dump"
        restored = cluster.new_database()
        subprocess.run([cluster.programs() / "pg_dump", "-Fc", database, "-f", dump], check=True)
        subprocess.run([cluster.programs() / "pg_restore", "-d", restored, dump], check=True)
    else:
        restored = str(tmp_path / "backup.sqlite")
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(restored)) as target:
            source.backup(target)
    survey = site(plain, restored, design=None)
    assert survey.person("ann").screen.task == 3
    survey.person("bob").go_on()
    assert survey.picks()["person"].tolist() == [1, 1, 2, 2, 2, 2]


def test_migrations_give_todays_tables(plain, database):
    with closing(Database(database_url(plain, database), create=True)) as store:
        store.upgrade()
        with store.reading() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": schema.FORMAT_TABLE})
            assert compare_metadata(context, schema.metadata) == []


@pytest.fixture
def format_1(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.sqlite")) as connection:
        connection.executescript(
            (Path(__file__).parent / "data" / "format_1.sql").read_text(encoding="utf-8")
        )
    return str(tmp_path / "old.sqlite")


def test_format_1_exports_and_resumes(site, trains, format_1):
    survey = site(trains, format_1, design=None)
    people = survey.export().people
    assert people["outcome"].tolist() == ["complete", "unfinished", "screened_out", "no_consent"]
    assert people["remarks"][0] == "Très bien"
    assert survey.picks().groupby("PROLIFIC_PID")["position"].agg(list).to_dict() == {
        "simulated-1": [2, 3, 4, 1, 2, 3, 4],
        "simulated-2": [1, 1],
    }
    resumed = survey.person("simulated-2")
    assert resumed.screen.task == 3
    assert "You have finished" in resumed.go_on().words


def test_a_later_format_is_left_alone(site, trains, format_1):
    with closing(sqlite3.connect(format_1)) as connection, connection:
        connection.execute("UPDATE survey_format SET version_num = '99'")
    with pytest.raises(InputError, match="later release"):
        site(trains, format_1, design=None)


def test_the_server_loads_no_estimation_or_plotting():
    code = "import sys, choosery.survey.server; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"matplotlib", "xarray", "alembic", "jwt", "choosery.estimate"} & set(loaded.split())
