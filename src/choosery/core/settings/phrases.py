"""``[survey.phrases]``: every word of the survey's own that a respondent can meet."""

import re

from pydantic import ValidationInfo, field_validator

from choosery.core.settings.section import Section
from choosery.errors import listed

PLACEHOLDER = re.compile(r"\{(\w+)\}")


class PhraseSettings(Section):
    """Replace any of these to translate or reword the survey. Words in braces are filled in."""

    consent: str = (
        "You are invited to take part in a research survey. You will compare a few options at a time and "
        "pick the one that you prefer.\n\n"
        "- Taking part is voluntary, and you may stop at any time.\n"
        "- Your answers and the time that they take are stored, with any participant id in your link.\n"
        "- The survey does not store your IP address. A cookie remembers your place."
    )
    agree: str = "I agree to take part"
    decline: str = "No, thank you"
    next: str = "Continue"

    questions_title: str = "About you"
    closing_title: str = "Nearly done"
    optional: str = "optional"
    pick_several: str = "Pick all that apply."
    pick_one: str = "Pick one"

    instructions_title: str = "How it works"
    instructions: str = (
        "You will make {total} choices. Each time, compare the options and pick the one that you prefer, "
        "as you would in real life. The options change from page to page."
    )
    attributes_title: str = "What the options differ in"
    begin: str = "Begin"

    prompt: str = "Which would you choose?"
    progress: str = "Choice {number} of {total}"
    practice: str = "Practice: this one does not count"
    attention: str = "To show that you are reading, please pick {option}."
    option: str = "Option {letter}"
    opt_out: str = "None of these"
    status_quo: str = "As it is now"
    not_shown: str = "Does not apply"
    partial: str = "The options are the same in every other way."
    explain: str = "What do these mean?"
    dual_prompt: str = "Would you really take the option that you picked?"
    dual_yes: str = "Yes, I would take it"
    dual_no: str = "No, I would take none of these"

    error: str = "Error"
    check_answers: str = "Please check the answers that are marked below."
    needs_answer: str = "Please answer this question."
    needs_choice: str = "Please pick one of the options."
    needs_number: str = "Please enter a number."
    too_low: str = "Please enter {minimum} or more."
    too_high: str = "Please enter {maximum} or less."
    too_long: str = "Please use at most {maximum} characters."
    stale: str = "That page had been answered already, and the first answer stands. Please go on from here."

    complete_title: str = "Thank you"
    complete: str = "You have finished, and your answers are saved."
    ended_title: str = "Thank you for your interest"
    screened_out: str = "This survey is meant for a different group of people."
    over_quota: str = "This survey has all the participants that it needs."
    no_consent: str = "You chose not to take part."
    leave: str = "Finish and return"
    close: str = "You can close this page."
    preview: str = "Preview: these answers are left out of the data."

    problem_title: str = "This page cannot be shown"
    unsaved_title: str = "Your answer was not saved"
    unsaved: str = "The problem is on our side. Your earlier answers are safe. Please try again in a moment."
    retry: str = "Try again"
    unavailable: str = "The survey is not available just now. Please try again in a moment."
    paused: str = "The survey is paused. Please come back later."
    bad_link: str = "This link is incomplete or has expired. Please open it again from your invitation."
    no_cookie: str = "The survey does not know this browser. Please allow cookies and open your link again."
    forged: str = "That answer did not come from the page in this browser, so it was not saved."
    too_large: str = "That answer was too large, so it was not saved."
    not_found: str = "There is no such page. Please open your link again."
    resume: str = "Back to the survey"

    @field_validator("*")
    @classmethod
    def _check_placeholders(cls, phrase: str, info: ValidationInfo) -> str:
        known = PLACEHOLDER.findall(cls.model_fields[str(info.field_name)].default)
        if unknown := [name for name in PLACEHOLDER.findall(phrase) if name not in known]:
            remedy = f"Use {listed(f'{{{name}}}' for name in known)}." if known else "Remove it."
            raise ValueError(f"{{{unknown[0]}}} cannot be filled in here. {remedy}")
        return phrase


def filled(phrase: str, **values: object) -> str:
    """A phrase with its placeholders filled in. Other braces stay as they are."""
    return PLACEHOLDER.sub(lambda match: str(values[match[1]]), phrase)
