"""A person's points as money, and the list by which a panel pays it."""

import csv
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa

from choosery.core.settings.lotteries import BonusSettings
from choosery.core.settings.section import as_text
from choosery.core.study import Study
from choosery.io.tables.cells import guarded
from choosery.runtime.writing import replacing
from choosery.survey.records import Play


def total_points(study: Study, play: Play | None, *, only_seen: bool = False) -> float:
    """With the endowment."""
    won = (play["seen_points"] if only_seen else play["points"]) if play else 0.0
    return float(_exact(won) + _exact(study.settings.bonus.endowment if study.settings.bonus else 0))


def bonus_for(bonus: BonusSettings, points: float) -> Decimal:
    """In decimal arithmetic, as half a cent would otherwise go up or down by its binary digits."""
    money = max(_exact(points) * _exact(bonus.per_point), _exact(bonus.minimum))
    if bonus.maximum is not None:
        money = min(money, _exact(bonus.maximum))
    return money.quantize(Decimal(10) ** -bonus.decimals, ROUND_HALF_UP)


def write_bonuses(bonuses: pd.DataFrame, path: str | Path) -> None:
    """Lines of ``id,amount`` without a header, as Prolific's bulk bonus payment takes them."""
    ids = guarded(pa.array(bonuses["id"].tolist(), pa.string())).to_pylist()
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(zip(ids, bonuses["amount"], strict=True))


def _exact(number: float) -> Decimal:
    return Decimal(as_text(number))
