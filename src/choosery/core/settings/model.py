"""``[model]``: what goes into utility, and how people may differ."""

from typing import Literal

from pydantic import Field

from choosery.core.settings.section import Name, Section


class ModelSettings(Section):
    constants: tuple[Name, ...] | None = None
    """Alternatives that get a constant. Default: any opt-out or status quo."""
    interactions: tuple[str, ...] = Field((), max_length=500)
    """Products of two attributes, or of an attribute or "constant" and a covariate: "price * income"."""
    banned_cells: Literal["omit", "keep"] = "omit"
    """Whether an interaction has coefficients for combinations of levels that the study rules out. A fit
    keeps them if its answers show one."""
    complexity: tuple[str, ...] = ()
    """Built-in measures, or task-level columns of the data."""
    centre: bool | dict[str, float] = True
    """Subtract each measure's mean, nothing, or the given values."""
    common: tuple[str, ...] = ()
    """Coefficients or attributes, or "constant" or "complexity", that are the same for all people."""
    correlated: bool = True
    """Whether the coefficients that differ between people may be correlated."""
    lognormal: dict[str, Literal["positive", "negative"]] = Field(default_factory=dict)
    """Coefficients or attributes whose sign in utility is the same for all people."""
    price: str | None = None
    """The attribute in which willingness to pay is counted. Default: one called price or cost."""
    money: Literal["paid", "gained"] | None = None
    """Whether that attribute is paid, as a fare, or gained, as a wage. Gained money gives willingness to
    accept. Default: as its lognormal sign or its better says, else as the answers show."""
    space: Literal["preference", "wtp"] = "preference"
    """With "wtp", every taste but price is estimated directly in money."""
    nests: dict[str, tuple[Name, ...]] = Field(default_factory=dict)
    """Groups of alternatives that are closer substitutes, for a nested logit."""
