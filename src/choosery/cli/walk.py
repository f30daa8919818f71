"""``choosery walk``."""

from pathlib import Path

from choosery.cli.common import UNTRUSTED, Json, check_outputs, emit


def walk(
    study: Path,
    /,
    *,
    people: int = 300,
    design: Path | None = None,
    out: Path | None = None,
    seed: int = 0,
    json: Json = False,
) -> int:
    """Send simulated respondents along every path of the web survey, and say what they reached.

    The study's own database is never opened. The exit status is 3 if something was not reached.

    Parameters
    ----------
    study
        The study file.
    people
        The most paths to walk. Those that add a page or a condition come first.
    design
        The design to field. Default: one is found, as the study says.
    out
        Where to write each simulated respondent's path: .csv, .tsv or .xlsx.
    seed
        For the design, and for the answers if there are too many kinds to try them all.
    """
    from choosery.io.study_file import load_study
    from choosery.io.tables.writing import write_table
    from choosery.survey.game.problems import lottery_files
    from choosery.survey.walking import walk_survey

    loaded = load_study(study)
    check_outputs([study, design, *lottery_files(loaded)], tables=[out])
    found = walk_survey(loaded, people=people, design=design, seed=seed)
    if out:
        write_table(found.paths, out)
    extent = "every path" if found.every_path else "some of the paths"
    verdict = "Every page and ending was reached, and every condition held for somebody."
    if found.unreached:
        verdict = f"Not reached: {', '.join(found.unreached)}."
    if always := found.conditions.index[
        (found.conditions["failed"] == 0) & (found.conditions["held"] > 0)
    ].tolist():
        verdict += f"\nHeld for everybody: {', '.join(always)}."
    tables = {"pages": found.pages, "endings": found.endings, "conditions": found.conditions}
    emit(
        json,
        {"people": len(found.paths), "every_path": found.every_path, "unreached": found.unreached}
        | {name: table.reset_index().to_dict("records") for name, table in tables.items()},
        f"{len(found.paths):,} simulated respondents walked {extent}.",
        *(table for table in tables.values() if len(table)),
        verdict,
    )
    return UNTRUSTED if found.unreached else 0
