"""The whole study file."""

from typing import Any, Self

from pydantic import Field, model_validator

from choosery.core.settings.adaptive import AdaptiveSettings
from choosery.core.settings.attributes import AlternativeSettings, AttributeSettings, CovariateSettings
from choosery.core.settings.data import DataSettings
from choosery.core.settings.design import MOST_LABELS, DesignSettings
from choosery.core.settings.lotteries import BonusSettings, LotterySettings
from choosery.core.settings.model import ModelSettings
from choosery.core.settings.prior import PriorSettings
from choosery.core.settings.section import Name, Section
from choosery.core.settings.shorthands import written_out
from choosery.core.settings.survey import SurveySettings

_FOR_TASKS = ("attributes", "alternatives", "covariates", "model", "design", "adaptive", "prior", "data")


class StudySettings(Section):
    title: str = "Choice study"
    items: tuple[Name, ...] | None = None
    """Short for a best–worst study (MaxDiff) of one attribute, item, with these levels."""
    attributes: dict[str, AttributeSettings] = Field(default_factory=dict, max_length=200)
    alternatives: dict[str, AlternativeSettings] = Field(default_factory=dict, max_length=MOST_LABELS)
    covariates: dict[str, CovariateSettings] = Field(default_factory=dict, max_length=200)
    model: ModelSettings = Field(default_factory=ModelSettings)
    design: DesignSettings = Field(default_factory=DesignSettings)
    adaptive: AdaptiveSettings = Field(default_factory=AdaptiveSettings)
    prior: PriorSettings = Field(default_factory=PriorSettings)
    data: DataSettings = Field(default_factory=DataSettings)
    survey: SurveySettings = Field(default_factory=SurveySettings)
    lotteries: LotterySettings | None = None
    """The problems of a repeated-choice experiment, in place of attributes and a design."""
    bonus: BonusSettings | None = None
    """What its points are worth."""
    arms: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict, max_length=5)
    """Random arms of the survey. ``[arms.FACTOR.ARM]`` holds the study's keys that differ in that arm."""
    languages: dict[str, dict[str, Any]] = Field(default_factory=dict, max_length=30)
    """Further languages of the survey. ``[languages.TAG]`` holds the study's texts in that language."""

    @model_validator(mode="before")
    @classmethod
    def _write_out(cls, given: Any) -> Any:
        return written_out(given) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.attributes or self.model.constants or self.lotteries):
            raise ValueError(
                "has no attributes. Add one, such as [attributes.price], or list constants under [model]."
            )
        return self

    @model_validator(mode="after")
    def _check_one_kind(self) -> Self:
        if self.bonus and not self.lotteries:
            raise ValueError("[bonus] pays for the points won in [lotteries]. Add those, or remove it.")
        if self.lotteries:
            survey, look = self.survey, self.survey.look
            odd = [key for key in _FOR_TASKS if self.model_dump(include={key}, exclude_unset=True).get(key)]
            odd += [
                f"survey.{k}" for k in ("practice", "repeated_tasks", "attention_tasks") if getattr(survey, k)
            ]
            odd += [f"survey.look.{key}" for key in ("shuffle_attributes", "highlight") if getattr(look, key)]
            if odd:
                raise ValueError(
                    f"{odd[0]} is for tasks made of attributes, and [lotteries] for a repeated-choice "
                    "experiment. Remove one of them."
                )
        return self
