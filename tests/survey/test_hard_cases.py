"""The ways in which web surveys lose, double or mix up answers."""

import codecs
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest

from choosery import InputError, write_study


def shown_in(rows):
    assert rows["position"].tolist() == [1, 2, 3]
    return [[f"{price:g}", leaf] for price, leaf in zip(rows["price"], rows["leaf"], strict=True)]


def test_each_answer_is_stored_with_its_task_in_the_order_shown(site, plain, database):
    survey, seen = site(plain, database), {}
    for number in 1, 2, 3:
        person = survey.person().go_on(until=1)
        for task, place in enumerate([3, 1, 2, 3], 1):
            seen[number, task] = person.screen.cards, place
            person.send(choice=place)
    choices = survey.export().choices
    stored = {
        key: (shown_in(rows), rows.query("chosen == 1")["position"].item())
        for key, rows in choices.groupby(["person", "task"])
    }
    assert stored == seen
    assert choices.query("alternative == '1'")["position"].nunique() == 3


def test_reload_shows_the_same_page(site, plain):
    person = site(plain).person().go_on(until=2)
    before = person.text
    assert person.open(person.screen.action).text == before
    assert person.open("/").text == before


def test_double_click_stores_one_answer_and_goes_on(site, plain, database):
    survey = site(plain, database)
    person = survey.person().go_on(until=1)
    first = person.screen
    person.send(first, choice=2).send(first, choice=2)
    assert (person.status, person.screen.task) == (200, 2)
    assert survey.picks()["position"].tolist() == [2]


def test_back_or_a_second_tab_cannot_change_an_answer(site, plain, database):
    survey = site(plain, database)
    person = survey.person().go_on(until=1)
    old_tab = person.screen
    person.send(choice=2).send(old_tab, choice=3)
    assert (person.status, person.screen.task) == (409, 2)
    assert "answered already" in person.words
    person.send(choice=1).send(old_tab, choice=2)
    assert (person.status, person.screen.task) == (409, 3)
    assert survey.picks()["position"].tolist() == [2, 1]


def test_racing_posts_to_two_servers_store_exactly_one(site, plain, database):
    servers = [site(plain, database) for _ in range(2)]
    tabs = [servers[n % 2].person("twin") for n in range(6)]
    tabs[0].go_on(until=1)
    for task in range(1, 5):
        for tab in tabs:
            assert tab.open().screen.task == task
        with ThreadPoolExecutor(len(tabs)) as pool:
            statuses = list(pool.map(lambda n: tabs[n].send(choice=n % 3 + 1).status, range(len(tabs))))
        assert sorted(statuses) == [200] + [409] * 5
        assert servers[0].picks()["position"].tolist()[task - 1 :] == [statuses.index(200) % 3 + 1]


def test_killed_server_keeps_answers_and_the_task(live, plain, database):
    survey = live(plain, database)
    person = survey.person().go_on(lambda screen: screen.task, until=3)
    before = person.screen
    survey.server.kill()
    assert survey.picks()["position"].tolist() == [1, 2]
    survey.server.start()
    assert person.open().text == before.text
    assert person.send(before, choice=3).screen.task == 4


def test_second_person_in_one_browser_gets_a_new_response(site, plain):
    survey = site(plain)
    browser = survey.person("ann").go_on(until=3)
    anns_tab = browser.screen
    assert browser.open(PROLIFIC_PID="bob").screen.task == 0
    browser.go_on(lambda screen: 2, until=2)
    assert browser.send(anns_tab, choice=3).screen.task == 4
    assert browser.open(PROLIFIC_PID="bob").screen.task == 2
    assert browser.open(PROLIFIC_PID="ann").screen.task == 4
    by_person = survey.picks().groupby("PROLIFIC_PID")["position"].agg(list).to_dict()
    assert by_person == {"ann": [1, 1, 3], "bob": [2]}


def test_an_address_in_another_browser_leads_to_no_second_response(site, plain):
    survey = site(plain)
    elsewhere = survey.browser().open(survey.person("ann").go_on(until=2).screen.action)
    assert "open your link again" in elsewhere.words
    assert "<a " not in elsewhere.text
    assert elsewhere.open(PROLIFIC_PID="ann").screen.task == 2
    assert len(survey.export().people) == 1


def test_a_required_id_is_not_taken_from_the_last_persons_cookie(site, plain):
    browser = site(plain.changed(survey={"panel": {"required": True}})).person("ann").go_on(until=2)
    address = browser.screen.action
    for link in {}, {"PROLIFIC_PID": " "}, {"prolific_pid": "bob"}:
        assert browser.open(**link).status == 403
    assert browser.open(address).screen.task == 2


def test_the_ids_parameter_is_fixed_once_somebody_has_answered_under_it(site, plain, database):
    first = site(plain, database)
    first.person("only-looked")
    first.person().go_on()
    second = site(plain.changed(survey={"panel": {"id": "rid"}}), database)
    second.person(rid="ann").go_on()
    with pytest.raises(InputError, match=r"panel\.id: was rid and is now PROLIFIC_PID"):
        site(plain, database)
    ids = second.export().people[["PROLIFIC_PID", "rid"]].fillna("").to_numpy().tolist()
    assert ids == [["only-looked", ""], ["", ""], ["", "ann"]]


def test_exit_link_encodes_ids(site, plain):
    exits = {"complete": "https://panel.invalid/done?cc=OK&pid={PROLIFIC_PID}&s={SESSION_ID}"}
    person = site(plain.changed(survey={"exits": exits})).person("a&b é#1", SESSION_ID='"><x>').go_on()
    link = re.search(r'class="button" href="([^"]*)"', person.text)[1].replace("&amp;", "&")
    assert link.isascii()
    assert " " not in link
    assert parse_qs(urlsplit(link).query) == {"cc": ["OK"], "pid": ["a&b é#1"], "s": ['"><x>']}


def test_wording_may_change_during_fieldwork(site, plain, database):
    cards = site(plain, database).person("ann").go_on(until=2).screen.cards
    reworded = plain.changed(
        title="Thé",
        attributes={"price": {"label": "Prix", "unit": "€", "help": "Par tasse."}},
        design={"blocks": 1},
        survey={"prompt": "Lequel ?", "target": 50, "phrases": {"next": "Suivant"}},
    )
    person = site(reworded, database, design=None).person("ann")
    assert all(word in person.words for word in ("Thé", "Prix", "Lequel ?", "Suivant"))
    assert person.screen.cards == [[f"{price} €", leaf] for price, leaf in cards]


def test_every_wording_is_kept_and_each_answer_names_the_one_that_was_shown(site, plain, database, tmp_path):
    def served(unit, picture="<svg/>"):
        (tmp_path / "leaf.svg").write_text(picture)
        leaf = {"images": {"green": str(tmp_path / "leaf.svg")}}
        return site(plain.changed(attributes={"price": {"unit": unit}, "leaf": leaf}), database)

    pounds = served("£{}")
    pounds.person("ann").go_on()
    bob = pounds.person("bob").go_on(until=3)
    bob.client, cookies = served("{}p").browser().client, bob.client.cookies
    bob.client.cookies = cookies
    bob.go_on()
    served("£{}").person("cy").go_on()
    served("£{}", "<svg></svg>").person("di").go_on()
    assert pounds.picks().groupby("person")["wording"].agg(list).tolist() == [
        [1, 1, 1, 1],
        [1, 1, 1, 2],
        [1, 1, 1, 1],
        [3, 3, 3, 3],
    ]
    collected = pounds.export()
    assert collected.people["wordings"].tolist() == ["1", "1 and 2", "1", "3"]
    texts = collected.wordings.pivot(index="key", columns="wording", values="text")
    assert texts.loc["attributes.price.unit"].tolist() == ["£{}", "{}p", "£{}"]
    assert texts.index[texts[1] != texts[3]].tolist() == ["attributes.leaf.images.green"]
    assert texts.loc["survey.phrases.next", 1] == "Continue"


def test_the_model_of_a_fixed_design_may_change(site, plain, design_for):
    survey, common = site(plain), {"common": ["price"]}
    cards = survey.person("ann").go_on(until=2).screen.cards
    remodelled = site(plain.changed(model=common), survey.database, design=None)
    assert remodelled.person("ann").screen.cards == cards
    assert remodelled.export().study.settings.model.common == ("price",)
    with pytest.raises(InputError, match="design file has other tasks"):
        site(plain, survey.database, design=lambda study: design_for(study).eval("price = 5 - price"))
    adaptive = site(plain.changed(design={"kind": "sequential"}), design=None)
    adaptive.person().send()
    with pytest.raises(InputError, match=r"model\.common was"):
        site(adaptive.study.changed(model=common), adaptive.database, design=None)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"attributes": {"price": {"levels": [1, 2, 3, 5]}}}, "price.levels was [1, 2, 3, 4] and is now"),
        ({"attributes": {"leaf": {"levels": ["black", "green", "white"]}}}, "attributes.leaf.levels was"),
        ({"attributes": {"cup": {"levels": [0, 1]}}}, "attributes.cup was added"),
        ({"design": {"tasks": 5}}, "design.tasks was 4 and is now 5"),
        ({"prior": {"price": {"mean": -1}}}, "prior.price was added"),
        ({"survey": {"attention_tasks": 1}}, "survey.attention_tasks was 0 and is now 1"),
        ({"survey": {"questions": {"age": {}}}}, "survey.questions.age was added"),
    ],
)
def test_design_change_is_refused_with_the_reason(site, plain, change, reason):
    survey = site(plain)
    person = survey.person().go_on(until=2)
    with pytest.raises(InputError, match=re.escape(reason)):
        site(plain.changed(**change), survey.database, design=None)
    assert person.go_on().status == 200
    assert len(survey.picks()) == 4


def test_reordered_attributes_or_another_design_or_seed_are_refused(site, plain, design_for):
    survey = site(plain)
    survey.person().go_on(until=2)
    reordered = plain.changed(attributes={"price": None}).changed(
        attributes={"price": {"levels": [1, 2, 3, 4]}}
    )
    with pytest.raises(InputError, match="order of attributes"):
        site(reordered, survey.database, design=None)
    with pytest.raises(InputError, match="design file has other tasks"):
        site(plain, survey.database, design=lambda study: design_for(study).eval("price = 5 - price"))
    with pytest.raises(InputError, match="seed was 0"):
        site(plain, survey.database, seed=1)


def test_design_that_only_previews_have_seen_may_change(site, plain, database):
    first = site(plain, database)
    first.browser().open(first.preview_path).go_on()
    second = site(plain.changed(design={"tasks": 2}), database)
    assert "paused" in first.person().words
    second.person().go_on()
    assert second.picks()["task"].tolist() == [1, 2]


@contextmanager
def without_root():
    """Root writes to any folder."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.skipif(os.name != "posix", reason="needs folder permissions")
@pytest.mark.parametrize("fielded", [False, True])
def test_read_only_folder_fails_at_start(run, live, site, plain, fielded):
    # Load the modules first: they may lie where only root can read.
    site(plain)
    codecs.lookup("utf-8-sig")
    assert run("serve", "no-such-study.toml").status == 2
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_study(plain, folder / "tea.toml")
        if fielded:
            live(plain, str(folder / "tea.sqlite")).server.kill()
        for file in folder.iterdir():
            file.chmod(0o444)
        folder.chmod(0o555)
        with without_root():
            outcome = run("serve", folder / "tea.toml", "--port", 0)
    assert outcome.status == 2
    assert re.match(r".*tea.sqlite: cannot be (written|used)", outcome.err)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs limits on another process")
def test_full_disk_says_that_the_answer_was_not_saved(live, plain):
    survey = live(plain)
    person = survey.person().go_on(until=2)
    server = psutil.Process(survey.server.process.pid)
    usual = server.rlimit(psutil.RLIMIT_FSIZE)
    server.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    person.send(choice=3)
    assert person.status == 503
    assert "Your answer was not saved" in person.words
    assert len(survey.picks()) == 1

    server.rlimit(psutil.RLIMIT_FSIZE, usual)
    kept = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', person.text))
    assert person.send(**kept).screen.task == 3
    assert survey.picks()["position"].tolist() == [1, 3]


@pytest.mark.skipif(os.name != "posix", reason="other systems do not delete open files")
def test_deleted_database_acknowledges_nothing(site, plain):
    survey = site(plain)
    person = survey.person().go_on(until=2)
    Path(survey.database).unlink()
    assert "not saved" in person.send(choice=1).words


def test_postgres_outage_is_admitted_and_outlived(site, plain, cluster):
    survey = site(plain, cluster.new_database())
    person = survey.person().go_on(until=2)
    second = person.screen
    cluster.stop()
    try:
        assert "not saved" in person.send(choice=3).words
        assert person.client.get("/health").status_code == 503
    finally:
        cluster.start()
    assert person.send(second, choice=3).screen.task == 3
    assert person.client.get("/health").json() == {"status": "ok"}
