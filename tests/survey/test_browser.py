"""Whole surveys in real browsers. CHOOSERY_SCREENSHOTS names a folder for a picture of each checked page."""

import os
import re
import socket
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from choosery import Study
from validation.host_rig import caddy, program
from validation.survey_rig import free_port

PHONE, DESKTOP = 320, 1280
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


class Tab:
    def __init__(self, browser, width, **options):
        self.context = browser.new_context(viewport={"width": width, "height": 640}, **options)
        self.kind = browser.browser_type.name
        self.context.set_default_timeout(300_000)
        self.page, self.width, self.requested, self.complaints = self.context.new_page(), width, [], []
        self.page.on("request", lambda request: self.requested.append(request.url))
        self.page.on("console", lambda message: self.complaints.append(message.text))

    def press(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name).click()

    def type(self, *keys):
        with self.page.expect_navigation():
            for key in keys:
                self.page.keyboard.press(key)

    def choose(self, name):
        self.page.get_by_role("radio", name=name).check()
        self.press("Continue")

    def check(self, name):
        """Accessible, no wider than the screen, and with nothing blocked by the security policy."""
        if folder := os.environ.get("CHOOSERY_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}-{self.width}-{self.kind}.png"), full_page=True)
        # The audit is slow, and the markup is the same in every browser.
        if self.kind == "chromium":
            options = {"runOnly": RULES, "resultTypes": ["violations"], "preload": False}
            results = Axe().run(self.page, options=options)
            assert results.violations_count == 0, results.generate_report()
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.width
        assert not [text for text in self.complaints if "Content Security Policy" in text]


@pytest.fixture(scope="module")
def firefox(playwright):
    path = program("firefox-esr") or program("firefox")
    if path is None:
        pytest.skip("Firefox is not installed")
    # All but loopback goes to a proxy that never listens, so Firefox's own services reach nobody.
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        offline = {"type": 1, "failover_direct": False, "allow_bypass": False}
        for scheme in "http", "ssl":
            offline |= {scheme: "127.0.0.1", f"{scheme}_port": nowhere.getsockname()[1]}
        preferences = {f"network.proxy.{name}": value for name, value in offline.items()}
        preferences |= {"network.dns.disabled": True, "network.trr.mode": 5}
        # This channel drives an ordinary Firefox, by WebDriver BiDi.
        with playwright.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=preferences
        ) as launched:
            yield launched


@pytest.fixture
def tab(request):
    tabs = []

    def tab(width, browser="browser", **options):
        tabs.append(Tab(request.getfixturevalue(browser), width, **options))
        return tabs[-1]

    yield tab
    for each in tabs:
        each.context.close()


@pytest.mark.parametrize("screen", [[PHONE], [DESKTOP], [PHONE, "firefox"]], ids=str)
def test_fixed_survey_with_every_kind_of_page(live, trains, tab, screen):
    tab, survey = tab(*screen), live(trains.changed(survey={"target": 4}))
    page = tab.page
    page.goto(f"{survey.server.url}/?PROLIFIC_PID=ann")
    tab.check("consent")
    tab.press("I agree")
    page.get_by_label("How old are you?").fill("34")
    tab.press("Continue")
    page.get_by_label("Leisure").check()
    page.get_by_label("plane").check()
    tab.press("Continue")
    tab.check("questions")
    page.get_by_label("What did your last").fill("120")
    tab.press("Continue")
    tab.check("instructions")
    tab.press("Begin")
    tab.choose("Option A")
    # A click anywhere on a card picks it.
    page.locator(".option").nth(1).click(position={"x": 30, "y": 120})
    page.get_by_text("What do these mean?").click()
    tab.check("task")
    tab.press("Continue")
    for _ in range(6):
        tab.choose("I would not travel")
    page.get_by_label("anything that you would like").fill("No.")
    tab.press("Continue")
    tab.check("ending")
    page.goto(survey.dashboard_path)
    tab.check("dashboard")
    assert survey.picks()["position"].tolist() == [2] + [4] * 6
    assert survey.export().people[["fare", "purpose", "modes.plane"]].to_numpy().tolist() == [
        [120, "leisure", 1]
    ]
    assert all(address.startswith(survey.server.url) for address in tab.requested)


@pytest.mark.parametrize("screen", [[PHONE], [DESKTOP], [DESKTOP, "firefox"]], ids=str)
def test_adaptive_survey_by_keyboard_with_dual_response_and_images(live, plain, tab, tmp_path, screen):
    colours = {"green": "#6a994e", "black": "#5e3023", "white": "#e9d8a6"}
    for leaf, colour in colours.items():
        shape = f'<circle cx="24" cy="24" r="24" fill="{colour}"/>'
        (tmp_path / f"{leaf}.svg").write_text(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="48" height="48">{shape}</svg>'
        )
    study = plain.changed(
        attributes={"leaf": {"images": {leaf: f"{leaf}.svg" for leaf in colours}}},
        alternatives={"none": {"opt_out": True}},
        design={"kind": "sequential", "alternatives": 2, "tasks": 3, "dual_response": True},
    )
    tab, survey = tab(*screen), live(study, design=None)

    tab.page.goto(survey.server.url)
    tab.type("Tab", "Enter")
    tab.type("Tab", "Enter")
    tab.type("Tab", "ArrowDown", "Enter")
    tab.check("dual")
    assert tab.page.evaluate("[...document.images].map(image => image.naturalWidth)") == [48, 48]
    tab.type("Tab", "Space", "Enter")
    for _ in range(2):
        tab.type("Tab", "Space", "Tab", "ArrowDown", "Tab", "Enter")
    assert "You have finished" in tab.page.inner_text("main")
    picks = survey.picks()
    assert picks[["position", "declined"]].to_numpy().tolist() == [[2, 0], [1, 1], [1, 1]]
    assert picks["chosen_by"].tolist()[-1] == "adaptive"


@pytest.mark.parametrize(("width", "within_profile"), [(PHONE, True), (DESKTOP, False)])
def test_best_and_worst_by_keyboard(live, plain, tab, width, within_profile):
    design = {"response": "best_worst", "anchor": "dual", "tasks": 1}
    study = plain.changed(attributes={"cup": {"levels": ["small", "large"]}}, design=design)
    if within_profile:
        study = study.changed(design={"within_profile": True, "alternatives": None})
    tab, survey = tab(width), live(study)
    tab.page.goto(survey.server.url)
    tab.press("I agree")
    tab.press("Begin")
    tab.type("Tab", "ArrowDown", "Tab", "ArrowDown", "Tab", "ArrowDown", "Enter")
    tab.check("best-worst")
    assert "cannot be both" in tab.page.get_by_role("alert").inner_text()
    # What a screen reader is given.
    worst = tab.page.get_by_role("radiogroup", name="Worst").get_by_role("radio", checked=True)
    assert re.search(r'"Worst (Option B|(price|leaf|cup) \w+)"', worst.aria_snapshot())
    tab.type("Tab", "Tab", "ArrowDown", "Enter")
    rows = survey.export().choices.dropna(subset="position")
    assert rows[["chosen", "worst"]].to_numpy().tolist() == [[0, 0], [1, 0], [0, 1]]
    assert set(rows["important"]) == {"some"}


def test_a_ranking_and_a_direct_anchor_on_a_phone(live, tab, tmp_path):
    items = Study.from_dict({"items": ["tea", "coffee", "water", "milk"], "design": {"tasks": 1}})
    ranked = live(items.changed(design={"response": "ranking"}))
    anchored = live(items.changed(design={"anchor": "direct"}), str(tmp_path / "anchored.sqlite"))
    tab = tab(PHONE)
    for survey in ranked, anchored:
        tab.page.goto(survey.server.url)
        tab.press("I agree")
        tab.press("Begin")
        if survey is ranked:
            tab.check("ranking")
            tab.type("Tab", "3", "Tab", "1", "Tab", "2", "Tab", "Enter")
    tab.type("Tab", "Space", "Tab", "ArrowDown", "Enter")
    tab.check("anchor")
    assert ranked.export().choices["rank"].tolist() == [3, 1, 2]


def test_back_reload_double_click_and_two_tabs_without_javascript(live, plain, tab):
    survey, tab = live(plain), tab(DESKTOP, java_script_enabled=False)
    page = tab.page
    page.goto(survey.server.url)
    tab.press("I agree")
    tab.press("Begin")
    other = tab.context.new_page()
    other.goto(survey.server.url)
    page.get_by_role("radio", name="Option C").check()
    with page.expect_navigation():
        page.get_by_role("button").dblclick()
    for step in page.go_back, page.reload:
        step()
        assert "Choice 2 of 4" in page.inner_text("header")
    other.get_by_role("radio", name="Option A").check()
    with other.expect_navigation():
        other.get_by_role("button").click()
    assert "answered already" in other.inner_text("main")
    for _ in range(3):
        tab.choose("Option B")
    assert survey.picks()["position"].tolist() == [3, 2, 2, 2]


@pytest.mark.skipif(program("caddy") is None, reason="caddy is not installed")
def test_firefox_goes_back_reloads_and_returns_over_https(live, plain, tab):
    tab, port = tab(DESKTOP, "firefox", ignore_https_errors=True), free_port()
    survey, page = live(plain, None, "--url", f"https://127.0.0.1:{port}"), tab.page
    with caddy(port, survey.server.port) as proxy:
        page.goto(proxy.url)
        tab.press("I agree")
        tab.press("Begin")
        tab.choose("Option C")
        for step in page.go_back, page.reload, lambda: page.goto(proxy.url):
            step()
            assert "Choice 2 of 4" in page.inner_text("header")
        # Firefox likes to carry a form's state over to the next page at the same address.
        for _ in range(3):
            assert page.locator("input:checked").count() == 0
            tab.choose("Option B")
    assert [cookie["secure"] for cookie in tab.context.cookies()] == [True, True]
    assert survey.picks()["position"].tolist() == [3, 2, 2, 2]


@pytest.fixture
def at_trials(live, tab, tmp_path):
    """A repeated-choice experiment, and a tab on its first trial."""

    def at_trials(*screen, pause, **options):
        (tmp_path / "lotteries.csv").write_text("problem,option,payoff,probability\np,A,3,1\np,B,-1250.5,1")
        lotteries = {"file": "lotteries.csv", "trials": 4, "keys": ["f", "j"], "pause": pause}
        survey = live(Study.from_dict({"lotteries": lotteries, "survey": {"shuffle": False}}), design=None)
        opened = tab(*screen, **options)
        opened.page.goto(survey.server.url)
        opened.press("I agree")
        opened.press("Begin")
        opened.page.wait_for_load_state()
        return survey, opened

    return at_trials


@pytest.mark.parametrize(
    "screen", [[PHONE], pytest.param([DESKTOP, "firefox"], marks=pytest.mark.slow)], ids=str
)
def test_trials_by_key_and_click_stay_on_one_page_and_outlive_the_server(at_trials, screen):
    survey, tab = at_trials(*screen, pause=0.3)
    page, button = tab.page, tab.page.get_by_role("button", name="Option 2")
    box, loads = button.bounding_box(), []
    page.on("load", lambda _: loads.append(1))

    def wait_for(trial):
        page.locator("#position", has_text=f"Choice {trial} of").wait_for()
        page.wait_for_timeout(350)

    page.keyboard.press("f")
    wait_for(2)
    assert " ".join(page.get_by_role("status").text_content().split()) == (
        "Option 1: You got 3. Option 2: You would have got −1,250.5. Points: 3. Choice 2 of 4"
    )
    # A double click whose second half comes just after the payoffs, however busy the machine is.
    button.evaluate(
        """button => {
            const count = document.getElementById("count");
            const watch = new MutationObserver(() => (watch.disconnect(), setTimeout(() => button.click())));
            watch.observe(count, { childList: true });
        }"""
    )
    button.click()
    wait_for(3)
    assert (button.bounding_box(), loads) == (box, [])
    tab.check("trial")
    survey.server.kill()
    survey.server.start()
    page.keyboard.press("j")
    wait_for(4)
    # Another tab plays the last trial, so this one's choice comes too late.
    other = tab.context.new_page()
    other.goto(page.url)
    other.wait_for_timeout(350)
    other.get_by_role("button", name="Option 1").click()
    other.locator("#onward:focus").wait_for()
    other.close()
    button.click()
    page.get_by_text("the first answer stands").wait_for()
    assert button.is_disabled()
    tab.press("Continue")
    trials = survey.export().choices
    assert "".join(trials["choice"]) == "ABBA"
    assert trials["response_seconds"][1:].between(0.3, trials["seconds"][1:]).all()


def test_trials_without_javascript(at_trials):
    survey, tab = at_trials(PHONE, pause=10, java_script_enabled=False)
    box = tab.page.get_by_role("button", name="Option 2").bounding_box()
    tab.press("Option 2")
    assert "You got −1,250.5" in tab.page.locator(":focus").text_content()
    assert tab.page.get_by_role("button", name="Option 2").bounding_box() == box
    # The second half of a slow double click.
    tab.page.mouse.click(box["x"] + 9, box["y"] + 9)
    tab.type("Tab", "Enter")
    tab.page.go_back()
    tab.page.reload()
    assert "".join(survey.export().choices["choice"]) == "BA"
