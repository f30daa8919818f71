"""What the pages of a repeated-choice experiment show. No template gets a lottery or an unseen payoff."""

from typing import Any, NamedTuple

from choosery.core.attribute import with_unit
from choosery.core.numerals import numerals
from choosery.core.settings.phrases import filled
from choosery.survey.game.bonus import bonus_for, total_points
from choosery.survey.game.playing import Game
from choosery.survey.game.problems import Option, settings_of
from choosery.survey.records import Play


class Button(NamedTuple):
    label: str
    name: str
    """What screen readers call it: its label, or else its place."""
    key: str
    description: list[str]
    chosen: bool
    """On the last trial, as are the rest."""
    caption: str
    payoff: str


class TrialView:
    def __init__(self, game: Game) -> None:
        self._game, self._given, survey = game, settings_of(game.study), game.study.settings.survey
        self._say, self._numerals = survey.phrases, numerals(survey.language)
        self._bonus = game.study.settings.bonus

    def instructions(self) -> dict[str, Any]:
        say, bonus, terms = self._say, self._bonus, []
        if bonus:
            amounts = {"rate": bonus.per_point, "least": bonus.minimum, "most": bonus.maximum}
            terms = [filled(say.bonus_start, points=self._number(bonus.endowment))] * bool(bonus.endowment)
            terms += [
                filled(getattr(say, f"bonus_{name}"), money=self._money(amount))
                for name, amount in amounts.items()
                if amount
            ]
        usual = say.instructions if "instructions" in say.model_fields_set else say.trial_instructions
        if (count := len(self._game.problems)) > 1 and "instructions" not in say.model_fields_set:
            usual += f"\n\n{say.problem_instructions}"
        written = self._game.study.settings.survey.instructions
        return {"text": written or filled(usual, total=self._number(count)), "terms": terms}

    def trial(self, play: Play) -> dict[str, Any]:
        problem, say, given = self._game.problem(play), self._say, self._given
        buttons = [self._button(play, place) for place in range(len(play["order"]))]
        own_prompt = say.prompt if "prompt" in say.model_fields_set else say.trial_prompt
        return {
            "prompt": self._game.study.settings.survey.prompt or own_prompt,
            "buttons": buttons,
            "keys": [button.key for button in buttons if button.key],
            "pause": given.pause,
            "played": play["trial"],
            "trials": problem["trials"],
            "over": self._game.is_over(play),
            "points": self._points(play, only_seen=True) if given.show_total else "",
            "withheld": given.show_total and self._has_withheld(play),
        }

    def earnings(self, play: Play | None) -> list[str]:
        """For the ending, where no choice is left that the unseen points could sway."""
        lines = [self._points(play)] if self._given.show_total or self._bonus else []
        if self._bonus:
            money = bonus_for(self._bonus, total_points(self._game.study, play))
            lines.append(filled(self._say.bonus_earned, money=self._money(float(money))))
        return lines

    def _button(self, play: Play, place: int) -> Button:
        say, position, last = self._say, play["order"][place], play["last"]
        option = self._game.problem(play)["options"][position]
        label, chosen = self._given.labels.get(option["name"], ""), bool(last and last["place"] == place)
        if last and (payoff := last["payoffs"][position]) is not None:
            result = say.obtained if chosen else say.forgone, self._number(payoff)
        else:
            result = say.no_feedback if chosen else "", ""
        return Button(
            label,
            label or filled(say.option, letter=self._number(place + 1)),
            "".join(self._given.keys[place : place + 1]),
            self._description(option) if self._given.describe else [],
            chosen,
            *result,
        )

    def _description(self, option: Option) -> list[str]:
        payoffs = list(map(self._number, option["payoffs"]))
        if len(payoffs) == 1:
            return [filled(self._say.certain, payoff=payoffs[0])]
        return [
            filled(self._say.chance, payoff=payoff, percent=self._number(_percent(chance)))
            for payoff, chance in zip(payoffs, option["probabilities"], strict=True)
        ]

    def _has_withheld(self, play: Play) -> bool:
        """By the trials that had no feedback. Comparing the two totals would give away a payoff of 0."""
        reached = (
            self._game.problems[each] for each in play["problems"][: play["index"] + bool(play["trial"])]
        )
        return any(each["feedback"] == "none" or each["feedback_from"] > 1 for each in reached)

    def _points(self, play: Play | None, *, only_seen: bool = False) -> str:
        points = total_points(self._game.study, play, only_seen=only_seen)
        return filled(self._say.total_points, points=self._number(points))

    def _money(self, amount: float) -> str:
        assert self._bonus
        return with_unit(self._numerals.write(amount, self._bonus.decimals), self._bonus.unit)

    def _number(self, number: float) -> str:
        """A hyphen is too small to tell a loss from a gain at a glance."""
        return self._numerals.write(number).replace("-", "\N{MINUS SIGN}")


def _percent(chance: float) -> float:
    """To two decimals, or as many more as keep a rare event from reading as never or always."""
    return round(100 * chance, 2 if 0.001 <= chance <= 0.999 else 10)
