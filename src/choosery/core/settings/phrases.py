"""``[survey.phrases]``: every word of the survey's own that a respondent can meet."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from choosery.core.settings.section import Section
from choosery.core.settings.translations import built_in
from choosery.errors import listed

PLACEHOLDER = re.compile(r"\{(\w+)\}")


class ChoicePhrases(Section):
    """All that a survey of single choices can show."""

    consent: str = (
        "You are invited to take part in a research survey. You will compare a few options at a time and "
        "pick the one that you prefer.\n\n"
        "- Taking part is voluntary, and you may stop at any time.\n"
        "- Your answers and the time that they take are stored, with any participant id in your link.\n"
        "- The survey does not store your IP address. A cookie remembers your place."
    )
    """The first page, unless `survey.consent` replaces it."""
    agree: str = "I agree to take part"
    """The button that gives consent."""
    decline: str = "No, thank you"
    """The button that withholds it."""
    next: str = "Continue"
    """The button under questions and tasks."""

    questions_title: str = "About you"
    """Above screening and background questions."""
    closing_title: str = "Nearly done"
    """Above the questions after the tasks."""
    optional: str = "optional"
    """Marks a question that may be skipped."""
    pick_several: str = "Pick all that apply."
    """Under a question that takes several options."""
    pick_one: str = "Pick one"
    """The empty entry of a long list of options."""
    back: str = "Back"
    """The button to the page before."""
    languages: str = "Language"
    """Names the list of languages on the first page."""
    other: str = "Please say which"
    """At the box that comes with an "other" option."""
    needs_other: str = "Please say which, or pick another option."
    """When that box is left empty."""
    other_unpicked: str = "Please pick “{option}”, or clear what you typed."
    """When it is filled in, but its option is not picked."""
    exclusive: str = "“{option}” cannot be picked along with other options."
    """When an exclusive option is not alone."""
    not_correct: str = "That is not quite right. Please try again."
    """After a wrong answer to a comprehension check that has no feedback."""

    instructions_title: str = "How it works"
    """Above the instructions."""
    instructions: str = (
        "You will make {total} choices. Each time, compare the options and pick the one that you prefer, "
        "as you would in real life. The options change from page to page."
    )
    """Unless `survey.instructions` replaces them."""
    attributes_title: str = "What the options differ in"
    """Above the list of attributes."""
    begin: str = "Begin"
    """The button under the instructions."""

    prompt: str = "Which would you choose?"
    """Above each task, unless `survey.prompt` replaces it."""
    progress: str = "Choice {number} of {total}"
    """Beside the progress bar."""
    practice: str = "Practice: this one does not count"
    """In its place, on the practice task."""
    attention: str = "To show that you are reading, please pick {option}."
    """Above an attention task."""
    option: str = "Option {letter}"
    """The heading of an unlabelled alternative."""
    letters: str = "A B C D E F G H I J K L M N O P Q R S T U V W X Y Z"
    """Its letters, with spaces between. The default follows the script of `survey.language`."""
    opt_out: str = "None of these"
    """An opt-out without a label."""
    status_quo: str = "As it is now"
    """A status quo without a label."""
    not_shown: str = "Does not apply"
    """Where an alternative lacks an attribute that others have."""
    partial: str = "The options are the same in every other way."
    """Above a task that leaves some attributes out."""
    explain: str = "What do these mean?"
    """Opens the attributes' help."""
    differences: str = "The options differ only in the rows marked {mark}."
    """Above a task, under `look.highlight`."""
    differs: str = "differs"
    """What screen readers say for that mark."""
    icons: str = "{count} out of {total}"
    """What they say for an icon array."""
    dual_prompt: str = "Would you really take the option that you picked?"
    """The second question of a dual response."""
    dual_yes: str = "Yes, I would take it"
    """Its answer for keeping the pick."""
    dual_no: str = "No, I would take none of these"
    """Its answer for the opt-out."""
    dual_opt_out: str = "No, I would choose “{option}”"
    """In its place, if the opt-out has a label and the study gives no `dual_no`."""

    error: str = "Error"
    """Starts the title of a page that must be corrected."""
    check_answers: str = "Please check the answers that are marked below."
    """At the top of such a page."""
    needs_answer: str = "Please answer this question."
    """At a question that was skipped."""
    needs_choice: str = "Please pick one of the options."
    """At a task that was skipped."""
    needs_number: str = "Please enter a number."
    """At an answer that is no number."""
    unclear_number: str = "That could mean {small} or {large}. Please enter one of those."
    """At a number such as 1.200, whose mark could set off either decimals or thousands."""
    too_low: str = "Please enter {minimum} or more."
    """At a number under the minimum."""
    too_high: str = "Please enter {maximum} or less."
    """At a number over the maximum."""
    too_long: str = "Please use at most {maximum} characters."
    """At a text over the limit."""
    stale: str = "That page had been answered already, and the first answer stands. Please go on from here."
    """After a second answer to one page, as from another tab."""

    complete_title: str = "Thank you"
    """Above the ending for completes."""
    complete: str = "You have finished, and your answers are saved."
    """That ending, unless `survey.endings` replaces it."""
    ended_title: str = "Thank you for your interest"
    """Above the other three endings."""
    screened_out: str = "This survey is meant for a different group of people."
    """The ending after failed screening."""
    over_quota: str = "This survey has all the participants that it needs."
    """The ending when the target or a quota is full."""
    no_consent: str = "You chose not to take part."
    """The ending without consent."""
    leave: str = "Finish and return"
    """The button that follows the exit link."""
    close: str = "You can close this page."
    """In its place, without an exit link."""
    preview: str = "Preview: these answers are left out of the data."
    """At the top of every page of a preview."""

    problem_title: str = "This page cannot be shown"
    """Above any refusal."""
    unsaved_title: str = "Your answer was not saved"
    """When the database could not take an answer."""
    unsaved: str = "The problem is on our side. Your earlier answers are safe. Please try again in a moment."
    """The text under that."""
    retry: str = "Try again"
    """The button that sends the answer again."""
    unavailable: str = "The survey is not available just now. Please try again in a moment."
    """When the database is down, or too many people start at once."""
    paused: str = "The survey is paused. Please come back later."
    """For newcomers during a pause."""
    bad_link: str = "This link is incomplete or has expired. Please open it again from your invitation."
    """For a link that lacks its id or a valid signature."""
    no_cookie: str = "The survey does not know this browser. Please allow cookies and open your link again."
    """For a browser without the response's cookie."""
    forged: str = "That answer did not come from the page in this browser, so it was not saved."
    """For a form that the survey did not make."""
    too_large: str = "That answer was too large, so it was not saved."
    """For a form over the size limit."""
    not_found: str = "There is no such page. Please open your link again."
    """For an unknown address or a deleted response."""
    resume: str = "Back to the survey"
    """The button under a refusal."""

    @field_validator("*")
    @classmethod
    def _check_placeholders(cls, phrase: str, info: ValidationInfo) -> str:
        known = PLACEHOLDER.findall(cls.model_fields[str(info.field_name)].default)
        if unknown := [name for name in PLACEHOLDER.findall(phrase) if name not in known]:
            remedy = f"Use {listed(f'{{{name}}}' for name in known)}." if known else "Remove it."
            raise ValueError(f"{{{unknown[0]}}} cannot be filled in here. {remedy}")
        return phrase

    @field_validator("letters")
    @classmethod
    def _check_letters(cls, letters: str) -> str:
        if not letters.split() or len(set(letters.split())) < len(letters.split()):
            raise ValueError('give each letter once, with spaces between, such as "A B C".')
        return letters

    def over(self, defaults: Mapping[str, str]) -> Self:
        """With these in place of the phrases that the study does not give. They do not count as given."""
        left = type(self).model_fields.keys() - self.model_fields_set
        phrases = self.model_copy(update={name: defaults[name] for name in left & defaults.keys()})
        phrases.model_fields_set.difference_update(left)
        return phrases

    def untranslated(self) -> Self:
        """With English for all that the study does not give."""
        return self.over(dict(type(self)()))


class PickPhrases(ChoicePhrases):
    """All that any survey of tasks can show."""

    best_worst_instructions: str = (
        "You will see {total} sets of options. Each time, pick the one that is best for you and the one that "
        "is worst. The same option may come up again among others."
    )
    """The instructions for best–worst tasks."""
    best_worst_prompt: str = "Which is best, and which is worst?"
    """Above each of them."""
    levels_instructions: str = (
        "You will see {total} descriptions. Each time, imagine that all of it applies to you. Then pick the "
        "part that would be best and the part that would be worst."
    )
    """The instructions for the profile case."""
    levels_prompt: str = "Which part of this is best, and which is worst?"
    """Above each of its tasks."""
    best: str = "Best"
    """The heading of the first pick, such as "Most important"."""
    worst: str = "Worst"
    """The heading of the second."""
    needs_pick: str = "Please mark one option as “{pick}”."
    """At a best or worst that was skipped."""
    same_pick: str = "One option cannot be both “{best}” and “{worst}”. Please change one of them."
    """When both went to the same option."""
    attention_first: str = (
        "To show that you are reading, please mark “{option}” as “{pick}”. Answer the rest as you like."
    )
    """Above an attention task with several picks."""

    ranking_instructions: str = (
        "You will see {total} sets of options. Each time, put them in order, starting with the one that is "
        "best for you. The options change from page to page."
    )
    """The instructions for rankings."""
    ranking_prompt: str = "How would you rank these?"
    """Above a full ranking."""
    top_prompt: str = "Which are your top {count}?"
    """Above a partial ranking."""
    ranking_hint: str = "Give each place to one option. Place 1 is the best."
    """Under either."""
    place: str = "Place"
    """The heading of the ranks."""
    place_number: str = "Place {number}"
    """The name of one rank."""
    no_place: str = "–"
    """The entry of an option without a rank."""
    last_place: str = "The option that is left comes last."
    """Under a full ranking on paper."""
    needs_place: str = "{place} is empty. Please give it to one option."
    """At a ranking with a gap."""
    tied_place: str = "{place} is used more than once. Please give it to only one option."
    """At a ranking with a tie."""

    anchor_prompt: str = "How many of these are important to you?"
    """The question of a dual anchor, under items."""
    acceptable_prompt: str = "How many of these would be acceptable to you?"
    """The same under profiles or levels."""
    anchor_none: str = "None of them"
    """Its first answer."""
    anchor_some: str = "Some of them"
    """Its second."""
    anchor_all: str = "All of them"
    """Its third."""
    important_prompt: str = "Which of these are important to you?"
    """Above the items of a direct anchor."""
    important_page: str = "Page {number} of {total}"
    """Under that, if they take several pages; and at the foot of each page on paper."""
    important_yes: str = "Important"
    """One answer for each of them."""
    important_no: str = "Not important"
    """The other."""

    participant: str = "Participant"
    """On paper, before the person's number on each page."""
    version: str = "Version {number}"
    """Beside it."""
    blank_page: str = "This page is left blank."
    """On the back of a questionnaire's last sheet."""
    only_if: str = "Skip this unless you answered as follows."
    """On paper, before a `show_if`."""
    stop_if: str = "Please stop here if you answered as follows."
    """Before the answers that screen people out."""
    question_number: str = "Question {number}"
    """Names a question in either."""
    any_answer: str = "any answer"
    """There, for a question that must have been answered."""
    no_answer: str = "no answer"
    """For one that must have been left empty."""
    not_answer: str = "not {answer}"
    """For an answer that must not have been given."""
    at_least: str = "at least {number}"
    """For a number there, and for a question's minimum."""
    at_most: str = "at most {number}"
    """Likewise, and for its maximum."""
    more_than: str = "more than {number}"
    """For a number that must be passed."""
    less_than: str = "less than {number}"
    """For one that must not be reached."""
    earlier_answer: str = "your answer to question {number}"
    """On paper, in place of an earlier answer in a text."""


class TrialPhrases(ChoicePhrases):
    """All that a repeated-choice experiment can show."""

    trial_instructions: str = (
        "You will choose among the same buttons many times. Each choice can win or lose points. Try to "
        "collect as many points as you can."
    )
    """The instructions for a repeated-choice experiment."""
    problem_instructions: str = "There are {total} games. The buttons may pay differently in each game."
    """After them, if it has several problems."""
    trial_prompt: str = "Choose a button"
    """Above each trial."""
    problem_progress: str = "Game {number} of {total}"
    """At the top of each problem."""
    obtained: str = "You got"
    """Above the chosen option's payoff."""
    forgone: str = "You would have got"
    """Above another option's."""
    no_feedback: str = "Result not shown"
    """In their place, after a trial without feedback."""
    total_points: str = "Points: {points}"
    """The running total, and the final one."""
    withheld: str = "Points from results that are not shown are added at the end."
    """Under a running total that leaves such trials out."""
    keys_hint: str = "You can also use the keys {keys}."
    """Under the buttons, on a device with a pointer."""
    problem_over: str = "This game is over."
    """After a problem's last trial."""
    chance: str = "{payoff} with a chance of {percent}%"
    """One payoff of a described lottery."""
    certain: str = "{payoff} for sure"
    """Its only payoff."""
    bonus_start: str = "Points at the start: {points}"
    """The endowment, under the instructions."""
    bonus_rate: str = "Bonus for each point: {money}"
    """The worth of a point, there."""
    bonus_least: str = "Smallest bonus: {money}"
    """The minimum, if it is above 0."""
    bonus_most: str = "Largest bonus: {money}"
    """The maximum."""
    bonus_earned: str = "Your bonus: {money}"
    """On the ending for completes."""


class PhraseSettings(TrialPhrases, PickPhrases):
    """Replace any of these to translate or reword the survey. Words in braces are filled in.

    The defaults follow `survey.language`; these are the English ones.
    """


def _in_language(phrases: PhraseSettings, section: ValidationInfo) -> PhraseSettings:
    return phrases.over(built_in(section.data.get("language", "en")))


TranslatedPhrases = Annotated[PhraseSettings, AfterValidator(_in_language), Field(validate_default=True)]
"""For a section whose ``language`` comes before it."""


def filled(phrase: str, **values: object) -> str:
    """A phrase with its placeholders filled in. Other braces stay as they are."""
    return PLACEHOLDER.sub(lambda match: str(values[match[1]]), phrase)
