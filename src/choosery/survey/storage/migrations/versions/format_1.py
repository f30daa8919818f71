"""The first format. Like every migration, it never changes once released."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "survey_fieldwork",
        Column("edition", Integer, primary_key=True, autoincrement=False),
        Column("paused", Boolean, nullable=False),
        Column("signing_key", Text, nullable=False),
        Column("secret", Text, nullable=False),
        Column("seed", BigInteger, nullable=False),
        Column("fit_started", Double),
        Column("estimates", JSON),
        Column("study", JSON, nullable=False),
        Column("design", JSON),
    )
    op.create_table(
        "survey_respondents",
        Column("number", Integer, primary_key=True),
        Column("key", Text, nullable=False, unique=True),
        Column("panel_id", Text, unique=True),
        Column("preview", Boolean, nullable=False),
        Column("page", Integer, nullable=False),
        Column("outcome", Text),
        Column("version", Integer),
        Column("prior_version", Integer, nullable=False),
        Column("started", Double, nullable=False),
        Column("page_since", Double, nullable=False),
        Column("pace", Double),
        Column("straight_liner", Boolean, nullable=False),
        Column("failed_attention", Integer, nullable=False),
        Column("changed_repeats", Integer, nullable=False),
        Column("receipt", Text, nullable=False),
        Column("link", JSON, nullable=False),
        Column("background", JSON, nullable=False),
        Column("shown", JSON),
        sqlite_autoincrement=True,
    )
    owner = ForeignKey("survey_respondents.number", ondelete="CASCADE")
    op.create_table(
        "survey_answers",
        Column("respondent", Integer, owner, primary_key=True),
        Column("task", Integer, primary_key=True),
        Column("chosen", Integer, nullable=False),
        Column("declined", Boolean),
        Column("seconds", Double, nullable=False),
        Column("shown", JSON, nullable=False),
    )
    op.create_table(
        "survey_priors",
        Column("version", Integer, primary_key=True, autoincrement=False),
        Column("population", JSON, nullable=False),
    )
