"""``choosery export``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from choosery.cli.common import Json, check_outputs, emit


def export(
    study: Path,
    /,
    *,
    out: Path,
    database: str | None = None,
    people: Path | None = None,
    wordings: Path | None = None,
    codebook: Path | None = None,
    bonuses: Path | None = None,
    without: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    json: Json = False,
) -> None:
    """Write the answers that the web survey collected, ready for `choosery fit`. Safe during fieldwork.

    Those of a repeated-choice experiment are a table of trials, ready for `choosery learn fit`.

    Parameters
    ----------
    study
        The study file.
    out
        Where to write the choices: .csv, .tsv or .xlsx.
    database
        The one that the survey was served with. Default: the .sqlite file beside the study.
    people
        Where to write one row for each person, including those who were turned away.
    wordings
        Where to write every version of the wording that the survey has been served with.
    codebook
        Where to write the meaning and values of each column.
    bonuses
        Where to write a line of id,amount for each complete with a bonus, as Prolific takes them.
    without
        Leave out the choices of people who are: unfinished, speeder, straight_liner, failed_attention
        or changed_repeats.
    """
    from choosery.errors import InputError
    from choosery.io.study_file import load_study
    from choosery.io.tables.writing import write_table
    from choosery.survey.export import export_answers
    from choosery.survey.game.bonus import write_bonuses
    from choosery.survey.game.problems import lottery_files
    from choosery.survey.storage.database import database_url

    loaded = load_study(study)
    inputs = [study, database_url(loaded, database).database, *lottery_files(loaded)]
    check_outputs(inputs, tables=[out, people, wordings, codebook], others=[bonuses])
    if bonuses and bonuses.suffix.lower() not in (".csv", ".txt"):
        raise InputError(f"{bonuses}: bonuses are lines of plain text. Use .csv or .txt.")
    collected = export_answers(loaded, database, without=without or ())
    if bonuses and not collected.study.settings.bonus:
        raise InputError(
            f"{study}: was fielded without [bonus], so there is none to pay. Leave out --bonuses."
        )
    choices = collected.choices
    write_table(choices, out)
    if collected.study.settings.lotteries:
        key, what, count = "trials", "trials", len(choices)
    else:
        key, what, count = "tasks", "answers", choices.groupby(["person", "task"]).ngroups
    counted = {"people": choices["person"].nunique(), key: count}
    lines = [f"Wrote {out}: {count:,} {what} from {counted['people']:,} people."]
    if bonuses:
        write_bonuses(due := collected.bonuses, bonuses)
        counted |= {"bonuses": len(due), "bonus_total": float(due["amount"].sum())}
        lines.append(f"Wrote {bonuses}: {len(due):,} bonuses, {due['amount'].sum():,} in all.")
        if rest := collected.outcomes.get("complete", 0) - len(due):
            lines.append(f"It leaves out {rest:,} of the completes, who have no panel id or no bonus.")
    if people:
        write_table(collected.people, people)
        lines.append(f"Wrote {people}: all {len(collected.people):,} people who opened the survey.")
    if codebook:
        write_table(collected.codebook, codebook)
        lines.append(f"Wrote {codebook}: what each column means.")
    if wordings:
        write_table(collected.wordings, wordings)
        lines.append(f"Wrote {wordings}: every version of the wording.")
    elif (versions := collected.wordings["wording"].nunique()) > 1:
        lines.append(f"The wording has had {versions} versions. Add --wordings FILE to compare them.")
    for title, counts in ("Outcomes", collected.outcomes), ("Flagged", collected.flagged):
        if parts := [f"{count:,} {name}" for name, count in counts.items() if count]:
            lines.append(f"{title}: {', '.join(parts)}.")
    emit(
        json,
        counted | {"out": out, "outcomes": collected.outcomes, "flagged": collected.flagged},
        "\n".join(lines),
    )
