import re

import pytest

from choosery import InputError
from choosery.core.settings.phrases import PhraseSettings


def test_answers_of_every_kind_are_exported(site, trains, database):
    survey = site(trains, database)
    survey.person().go_on(age=41, fare=62.5, modes=["plane", "car"], remarks=" Très\0 bien\r\n😀 ")
    survey.person().go_on(purpose="leisure")
    people = survey.export().people
    assert people[["age", "fare", "purpose"]].to_numpy().tolist() == [
        [41, 62.5, "work"],
        [30, 100, "leisure"],
    ]
    assert people[["modes.car", "modes.coach", "modes.plane"]].to_numpy().tolist() == [[1, 0, 1], [0, 0, 0]]
    assert people["remarks"].fillna("skipped").tolist() == ["Très bien\n😀", "skipped"]
    assert survey.picks().groupby("person")["age"].agg(set).tolist() == [{41}, {30}]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"fare": ""}, "Please answer this question."),
        ({"fare": "cheap"}, "Please enter a number."),
        ({"fare": "nan"}, "Please enter a number."),
        ({"fare": "1e400"}, "Please enter a number."),
        ({"fare": "0"}, "Please enter 1 or more."),
        ({"purpose": "smuggling"}, "Please answer this question."),
    ],
)
def test_bad_answer_is_asked_again_and_the_rest_is_kept(site, trains, answers, message):
    person = site(trains).person().send().tell(age=30)
    person.tell(**{"fare": 50, "purpose": "work", "modes": "coach"} | answers)
    assert person.status == 422
    assert message in person.words
    assert 'value="coach" checked' in person.text


def test_screening_and_consent_end_the_survey_with_their_own_links(site, trains):
    exits = {name: f"https://panel.invalid/{name}" for name in ("complete", "screened_out", "no_consent")}
    survey = site(trains.changed(survey={"exits": exits, "endings": {"complete": "We **thank** you."}}))
    ends = survey.person().go_on(), survey.person().go_on(age=17), survey.person().decline()
    for person, link in zip(ends, exits.values(), strict=True):
        assert f'href="{link}"' in person.text
    assert ['http-equiv="refresh"' in person.text for person in ends] == [False, True, True]
    assert "<strong>thank</strong>" in ends[0].text
    people = survey.export().people
    assert people["outcome"].tolist() == list(exits)
    assert people["fare"].isna().tolist() == [False, True, True]


def test_screened_out_person_cannot_try_another_answer(site, trains):
    survey = site(trains)
    person = survey.person("kid").send()
    screening = person.screen
    person.tell(age=17).send(screening, **{"q.age": 30})
    assert (person.status, person.screen.action) == (409, None)
    assert survey.person("kid").screen.action is None


def test_covariates_and_pivots_get_a_question_by_default(site, trains):
    person = site(trains.changed(survey=None)).person().send()
    assert re.findall(r'name="q\.(\w+)"', person.text) == ["purpose", "purpose", "fare"]


@pytest.mark.parametrize(
    ("questions", "complaint"),
    [
        ({"fare": {"when": "after"}}, "before the tasks"),
        ({"purpose": {"options": ["work", "leisure", "play"]}}, 'unknown level of covariates.purpose "play"'),
        ({"modes": {"accept": ["plain"], "required": True}}, 'Did you mean "plane"'),
        ({"modes": {"accept": ["car"]}}, "need an answer"),
        ({"remarks": {"accept_range": [1, 2]}}, "accept_range does not go with a text question"),
        ({"age": {"accept_range": [65, 18]}}, "lowest value is above"),
        ({"pets": {"kind": "choice"}}, "have options"),
        ({"Price": {}}, 'two columns called "price"'),
        ({"": {}}, "name it with"),
    ],
)
def test_contradictory_questions_are_refused(site, trains, questions, complaint):
    with pytest.raises(InputError, match=complaint):
        site(trains.changed(survey={"questions": questions}))


@pytest.mark.parametrize(
    ("survey", "complaint"),
    [
        ({"exits": {"complete": "javascript:alert(1)"}}, "not a web address"),
        ({"exits": {"complete": "https://{PROLIFIC_PID}/"}}, "fixed host"),
        ({"exits": {"complete": "https://panel.invalid/?id={pid}"}}, "can fill in only {PROLIFIC_PID}"),
        ({"phrases": {"progress": "{numero}"}}, "Use {number}, {total}"),
        ({"phrases": {"nxt": "Weiter"}}, 'Did you mean "next"'),
    ],
)
def test_bad_settings_are_refused(plain, survey, complaint):
    with pytest.raises(InputError, match=complaint):
        plain.changed(survey=survey)


def test_no_word_of_the_surveys_own_is_beyond_translation(site, plain):
    phrases = dict.fromkeys(PhraseSettings.model_fields, "語")
    questions = {"數": {"minimum": 1}, "多": {"kind": "choices", "options": ["一"]}}
    questions |= {
        "文": {"kind": "text", "required": False, "when": "after"},
        "選": {"options": list(range(20))},
    }
    study = plain.changed(
        title="茶",
        attributes={
            "price": {"label": "價", "help": "元"},
            "leaf": None,
            "size": {"levels": [5, 6], "label": "大"},
        },
        alternatives={"none": {"opt_out": True}},
        design={"dual_response": True},
        survey={
            "language": "zh",
            "phrases": phrases,
            "questions": questions,
            "practice": True,
            "attention_tasks": 1,
        },
    )
    survey = site(study)
    person = survey.browser().open(survey.preview_path)
    pages = [survey.browser().open("/nowhere").words, survey.person().decline().words]
    while person.screen.action:
        pages.append(person.words)
        if not person.screen.places and "q." not in person.text:
            person.send()
        elif person.send().status == 422:
            pages.append(person.words)
            person.send(choice=1, take="no", **{"q.數": 2, "q.多": "一", "q.選": 7})
    assert '<html lang="zh"' in person.text
    assert len(pages) > 15
    assert re.findall("[A-Za-z]+", " ".join([*pages, person.words])) == []
