"""Nobody reads or changes what is not theirs, and text stays text."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from fastapi import FastAPI

from choosery.io.tables.reading import read_table
from choosery.io.tables.writing import write_table
from choosery.survey.web import requests
from validation.survey_rig import Screen

MARKUP = "<script>alert('x')</script>\"><b>{{ 7*7 }}"


def test_anothers_address_and_form_are_no_use(site, plain):
    survey = site(plain)
    ann, bob = survey.person("ann").go_on(until=2), survey.person("bob").go_on(until=2)
    bobs_own = bob.screen
    for stranger in bob, survey.browser():
        assert stranger.open(ann.screen.action).status == 403
        assert stranger.send(ann.screen, choice=1).status == 403
    assert bob.send(bobs_own, choice=1, page=ann.screen.token).status == 403
    assert len(survey.picks()) == 2


def test_a_cookie_from_another_survey_is_no_use(site, plain):
    ann, other = site(plain).person().go_on(until=2), site(plain).browser()
    other.client.cookies = ann.client.cookies
    assert other.open(ann.screen.action).status == 403


def test_forged_and_oversized_posts_are_refused(site, plain):
    survey = site(plain)
    person = survey.person().go_on(until=1)
    screen = person.screen
    page, rest = screen.token.split(".", 1)
    for token in "", "é", f"{int(page) + 1}.{rest}", screen.token + "x":
        assert person.send(screen, page=token, choice=1).status == 403
        assert "not saved" in person.words
    for choice in "", "0", "4", "-1", "1.0", ["1", "2"]:
        assert person.send(screen, choice=choice).status == 422
    assert person.send(screen, choice=1, padding="x" * 70_000).status == 413
    assert "too large" in person.words
    assert person.client.post(screen.action, content=(b"x" * 9000 for _ in range(9))).status_code == 413
    assert person.client.post(screen.action, content=b"\xff\xfe").status_code == 400
    assert survey.picks().empty
    assert person.send(screen, choice=1).screen.task == 2


def test_the_longest_allowed_text_fits(site, trains):
    survey = site(trains)
    person = survey.person().go_on(until=7).send(choice=1)
    assert "at most 2000 characters" in person.tell(remarks="😀" * 2001).words
    person.tell(remarks="😀" * 2000)
    assert survey.export().people["remarks"].item() == "😀" * 2000


def test_resuming_by_id_shows_no_stored_answer(site, trains):
    survey = site(trains)
    ann = survey.person("ann").send().tell(age=73)
    again = survey.person("ann")
    assert "73" not in again.words
    assert "checked" not in again.text
    ann.go_on(until=1)
    held_back = again.open().screen
    ann.send(choice=2)
    # Were a right guess taken for a double click, the reply would give the answer away.
    assert {again.send(held_back, choice=guess).status for guess in (1, 2, 3)} == {409}
    ann.go_on(remarks="private")
    assert "private" not in again.open().text


@pytest.mark.parametrize("panel_id", ["{{%PROLIFIC_PID%}}", "[%RID%]", "${e://Field/id}", "a\0b", "x" * 300])
def test_unfilled_or_unusable_ids_start_nothing(site, plain, panel_id):
    survey = site(plain)
    assert survey.person(panel_id).status == 403
    assert survey.export().people.empty


def test_any_panels_parameters_by_name(site, plain):
    survey = site(plain.changed(survey={"panel": {"id": "rid", "keep": ["wave"], "required": True}}))
    assert survey.person("ann").status == 403
    survey.person(rid="007", wave="2", email="dropped@example.org").go_on(until=2)
    assert survey.person(rid="007").screen.task == 2
    assert survey.person(rid="7").screen.task == 0
    people = survey.export().people
    assert people[["rid", "wave"]].fillna("").to_numpy().tolist() == [["007", "2"], ["7", ""]]
    assert "dropped" not in people.to_csv()


def test_dashboard_needs_its_secret(site, plain):
    survey = site(plain)
    stranger, previewer = survey.person("ann").go_on(), survey.browser().open(survey.preview_path)
    guesses = ("", "?secret=", "?secret=é", "?secret=" + survey.preview_path.split("/")[-1], "/choices.csv")
    for person in stranger, previewer:
        for guess in guesses:
            assert person.open(f"/dashboard{guess}").status == 403
        assert person.client.post("/dashboard", data={"action": "pause"}).status_code == 403
    assert stranger.open("/preview/guess").status == 404
    assert {stranger.open(path).status for path in ("/docs", "/openapi.json", "/assets/..%2Fapp.py")} == {404}
    researcher = survey.researcher()
    assert "secret" not in str(researcher.response.url)
    assert researcher.client.post("/dashboard", data={"action": "pause"}).status_code == 403
    assert survey.person().status == 200


def test_text_stays_text(site, plain, tmp_path):
    questions = {
        "q": {"text": MARKUP, "options": [MARKUP]},
        "n": {"text": MARKUP, "unit": MARKUP},
        "t": {"kind": "text"},
    }
    study = plain.changed(
        title=MARKUP,
        attributes={"leaf": {"levels": [MARKUP, "=1+1", "None"], "label": MARKUP, "help": MARKUP}},
        survey={
            "consent": f"{MARKUP} [x](javascript:alert(1)) ![x](https://third.invalid/x.png)",
            "prompt": MARKUP,
            "questions": questions,
            "phrases": {"next": MARKUP, "complete": MARKUP},
        },
    )
    survey = site(study)
    person = survey.person("=cmd|' /C calc'!A0")
    pages = [person.text, person.send().text, person.tell(n=MARKUP, t=f"</textarea>{MARKUP}").text]
    person.tell(q=MARKUP, n=1, t="@SUM(A1)")
    while person.screen.action:
        pages.append(person.text)
        person.send(choice=1)
    for page in *pages, person.text, survey.researcher().text:
        assert "&lt;script&gt;" in page
        assert not any(live in page for live in ("<script", "<b>", "<img", 'href="javascript'))
    write_table(survey.export().choices, tmp_path / "choices.csv")
    assert not any(f",{sign}" in (tmp_path / "choices.csv").read_text() for sign in "=@")
    table = read_table(tmp_path / "choices.csv")
    assert set(table.text("leaf")) == {MARKUP, "=1+1", "None"}
    assert (table.text("PROLIFIC_PID")[0], table.text("t")[0]) == ("=cmd|' /C calc'!A0", "@SUM(A1)")


def test_no_address_is_stored_or_logged(live, plain):
    survey = live(plain)
    person = survey.browser()
    person.client.headers["x-forwarded-for"] = "203.0.113.9"
    person.open(PROLIFIC_PID="ann").go_on().open("/nowhere")
    survey.server.kill()
    held = b"".join(file.read_bytes() for file in Path(survey.database).parent.glob("live.sqlite*"))
    assert b"ann" in held
    assert b"203.0.113.9" not in held
    assert b"127.0.0.1" not in held
    assert survey.server.log == ""


def test_a_flood_of_new_responses_is_held_back(site, plain, monkeypatch):
    monkeypatch.setattr(requests, "STARTS_AT_ONCE", 3)
    monkeypatch.setattr(requests, "STARTS_PER_SECOND", 0)
    survey = site(plain)
    people = [survey.person() for _ in range(4)]
    assert [person.status for person in people] == [200, 200, 200, 429]
    assert people[0].open().go_on().status == 200


def test_mounted_under_a_path_behind_https(site, plain):
    def mounted(app):
        outer = FastAPI()
        outer.mount("/tea", app)
        return outer

    survey = site(plain, wrap=mounted)
    reply = survey.browser().client.get("/tea/", headers={"x-forwarded-proto": "https"})
    assert Screen(reply.text).action.startswith("/tea/r/")
    for cookie in reply.headers.get_list("set-cookie"):
        assert all(part in cookie for part in ("Secure", "HttpOnly", "Path=/tea", "SameSite=lax"))
    assert "You have finished" in survey.browser().open("/tea/").go_on().words
    assert "Completes 1" in survey.browser().open("/tea" + survey.dashboard_path).words


@pytest.fixture(scope="module")
def panel():
    """A stand-in for Prolific on loopback: it publishes a key, and signs with it."""
    key = rsa.generate_private_key(65537, 2048)
    public = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k", "use": "sig"}

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/keys" else 500)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": [public]}).encode())

    with HTTPServer(("127.0.0.1", 0), Keys) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", key
        server.shutdown()


def signed_link(key, algorithm="RS256", workspace="ours", **changes):
    ids = {"PROLIFIC_PID": "ann", "STUDY_ID": "s", "SESSION_ID": "t"}
    claims = {
        "iss": "https://www.prolific.com",
        "aud": "https://survey.invalid/tea?PROLIFIC_PID=ann",
        "sub": "t",
        "exp": time.time() + 600,
        "prolific": ids | {"workspace_id": workspace},
    }
    return ids | {"prolific_token": jwt.encode(claims | changes, key, algorithm, {"kid": "k"})}


def signed_study(plain, keys):
    return plain.changed(
        survey={"panel": {"signed_for": "https://survey.invalid/tea/", "signed_by": "ours", "keys": keys}}
    )


def test_signed_links_are_verified(site, plain, panel, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    address, key = panel
    survey = site(signed_study(plain, f"{address}/keys"))
    expired = signed_link(key, exp=time.time() - 600)
    for link in (
        {},
        {"PROLIFIC_PID": "ann"},
        expired,
        signed_link(key) | {"PROLIFIC_PID": "bob"},
        signed_link(key) | {"SESSION_ID": "other"},
        signed_link(key, aud="https://survey.invalid/coffee"),
        signed_link(key, iss="https://elsewhere.invalid"),
        signed_link(key, workspace="theirs"),
        signed_link(rsa.generate_private_key(65537, 2048)),
        signed_link(None, "none"),
        signed_link("a shared secret that is long enough", "HS256"),
    ):
        assert survey.person(**link).status == 403
    assert survey.export().people.empty
    ann = survey.person(**signed_link(key)).go_on(until=2)
    assert survey.person("ann").status == 403
    assert ann.open(**expired).screen.task == 2
    assert survey.person(**signed_link(key)).screen.task == 2


def test_nobody_gets_in_while_the_panels_keys_are_down(site, plain, panel, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    address, key = panel
    assert site(signed_study(plain, f"{address}/down")).person(**signed_link(key)).status == 503
