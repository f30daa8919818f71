"""The survey behind what real hosts put round it."""

import json
import os
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import quote

import httpx
import psycopg
import pytest
import sqlalchemy as sa

from choosery.survey import server
from choosery.survey.storage import database as storage
from choosery.survey.storage.database import Database, StorageError, database_url
from choosery.survey.web import respondent
from choosery.survey.web.address import AtAddress
from validation.host_rig import Link, caddy, pgbouncer, program
from validation.survey_rig import Screen, free_port


def needs(name):
    return pytest.mark.skipif(program(name) is None, reason=f"{name} is not installed")


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def link(cluster, stack, monkeypatch):
    monkeypatch.setattr(storage, "_WAIT_SECONDS", 2)
    return stack.enter_context(closing(Link(cluster.new_database())))


@needs("pgbouncer")
def test_thirty_people_finish_through_a_transaction_pooler(site, plain, cluster, stack):
    survey = site(plain, stack.enter_context(pgbouncer(cluster.new_database())))
    with ThreadPoolExecutor(6) as pool:
        people = list(pool.map(lambda n: survey.person(f"p{n}").go_on(lambda _: n % 3 + 1), range(30)))
    assert all("You have finished" in person.words for person in people)
    picks = survey.picks().groupby("PROLIFIC_PID")["position"].agg(list).to_dict()
    assert picks == {f"p{n}": [n % 3 + 1] * 4 for n in range(30)}
    assert people[0].client.get("/health").status_code == 200


@needs("pgbouncer")
def test_every_pooled_session_commits_to_disk_and_is_left_as_it_was(plain, cluster, stack):
    direct = cluster.new_database()
    with psycopg.connect(direct, autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET synchronous_commit = off")
    pooled = stack.enter_context(pgbouncer(direct))
    store = stack.enter_context(closing(Database(database_url(plain, pooled))))
    setting = sa.text("SHOW synchronous_commit")
    with store.reading() as connection:
        assert connection.scalar(setting) == "off"
    # Another client takes the session that ours has used so far.
    with psycopg.connect(pooled) as other:
        other.execute("SELECT 1")
        with store.writing() as connection:
            assert connection.scalar(setting) == "on"


def test_a_silent_database_is_admitted_and_outlived(site, plain, link, monkeypatch):
    survey = site(plain, link.database)
    person = survey.person().go_on(until=2)
    second, link.silent = person.screen, True
    with monkeypatch.context() as patch:
        patch.setattr(respondent, "HEALTH_SECONDS", 0.1)
        assert person.client.get("/health").status_code == 503
    assert "not saved" in person.send(choice=3).words
    link.silent = False
    assert person.send(second, choice=3).screen.task == 3
    assert person.client.get("/health").status_code == 200
    assert survey.picks()["position"].tolist() == [1, 3]


def test_a_write_that_was_cut_off_does_not_hold_its_lock_for_good(plain, link, stack, monkeypatch):
    monkeypatch.setattr(storage, "_BEGIN_WRITING", storage._BEGIN_WRITING.replace("30s", "1s"))
    store = stack.enter_context(closing(Database(database_url(plain, link.database))))
    with pytest.raises(StorageError, match="timeout"), store.writing(alone=True):
        link.silent = True
    link.silent = False
    with store.writing(alone=True) as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")) == 1


def test_an_export_may_take_longer_than_a_page(plain, link, stack):
    store = stack.enter_context(closing(Database(database_url(plain, link.database))))
    with store.snapshot() as connection:
        assert connection.scalar(sa.text("SELECT 7 FROM pg_sleep(2.2)")) == 7


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_background_job_leaves_standard_input_alone_and_ends_with_its_server(plain, link):
    link.silent = True
    command = [sys.executable, "-m", "choosery.survey.background"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        print(
            json.dumps([str(database_url(plain, link.database)), "estimates", ""]), file=job.stdin, flush=True
        )
        assert link.reached.wait(300)
        assert Path(f"/proc/{job.pid}/fd/0").readlink() == Path(os.devnull)
        job.stdin.close()
        assert (job.stdout.read(), job.wait()) == ("", 1)


@needs("caddy")
def test_behind_the_manuals_caddy_through_a_restart(live, plain, stack):
    port = free_port()
    survey = live(plain, None, "--url", f"https://127.0.0.1:{port}/tea")
    proxy = stack.enter_context(caddy(port, survey.server.port))
    trusted = ssl.create_default_context(cafile=proxy.authority)
    person = survey.browser()
    person.client = stack.enter_context(
        httpx.Client(base_url=proxy.url, verify=trusted, follow_redirects=True, timeout=300, trust_env=False)
    )
    person.open("/tea", PROLIFIC_PID="ann-7").go_on(until=3)
    survey.server.kill()
    with ThreadPoolExecutor() as pool:
        held = pool.submit(person.send, choice=2)
        survey.server.start()
        assert held.result().screen.task == 4
    assert "You have finished" in person.go_on().words
    assert "Completes 1" in person.open(survey.dashboard_path).words
    assert [cookie.secure for cookie in person.client.cookies.jar] == [True] * 3
    assert survey.picks()["position"].tolist() == [1, 1, 2, 1]
    assert not any(private in proxy.log.read_text() for private in ("ann-7", "secret", "remote_ip"))


def test_idle_connections_outlast_the_two_minutes_for_which_caddy_keeps_them():
    assert server._options(server.Listener.checked("127.0.0.1", 0, None))["timeout_keep_alive"] > 120


@pytest.mark.parametrize("workers", [1, 2])
def test_an_https_address_alone_makes_cookies_secure(live, plain, workers):
    survey = live(plain, None, "--url", "https://127.0.0.1", "--workers", workers)
    cookies = survey.browser().open().response.headers.get_list("set-cookie")
    assert ["Secure" in cookie for cookie in cookies] == [True, True]


@pytest.mark.parametrize(
    ("sent", "secure"),
    [([], False), (["http"], False), (["https, http"], True), (["http", "HTTPS"], True)],
)
def test_cookies_follow_a_chain_of_proxies(site, plain, sent, secure):
    reply = site(plain).browser().client.get("/", headers=[("x-forwarded-proto", each) for each in sent])
    assert {"Secure" in cookie for cookie in reply.headers.get_list("set-cookie")} == {secure}


@pytest.mark.parametrize(("base", "passed"), [("/tea", "/tea"), ("/tea", ""), ("/health", ""), ("/r", "")])
def test_a_proxy_may_strip_the_leading_path_or_leave_it(site, plain, base, passed):
    survey = site(plain, wrap=lambda app: AtAddress(app, f"http://testserver{base}"))
    client = survey.browser().client
    first = client.get(f"{passed}/")
    screen = Screen(first.text)
    assert screen.action.startswith(f"{base}/r/")
    reply = client.post(
        passed + screen.action.removeprefix(base),
        data={"page": screen.token},
        headers={"cookie": f"choosery_response={first.cookies['choosery_response']}"},
        follow_redirects=False,
    )
    assert (reply.status_code, reply.headers["location"]) == (303, screen.action)
    assert client.get(f"{passed}/health").json() == {"status": "ok"}


@pytest.mark.parametrize("base", ["/caf%C3%A9", "/café", "/чай", "/green%20tea"])
def test_cookies_have_the_leading_path_as_browsers_send_it(site, plain, base):
    survey = site(plain, wrap=lambda app: AtAddress(app, f"http://testserver{base}"))
    person = survey.browser().open(f"{base}/")
    assert person.screen.action.startswith(f"{quote(base, safe='/%')}/r/")
    assert "You have finished" in person.go_on().words
    assert "Completes 1" in person.open(base + survey.dashboard_path).words
