"""Where each person stands in a repeated-choice experiment."""

from alembic import op
from sqlalchemy import JSON, Column

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column("survey_respondents", Column("play", JSON(none_as_null=True)))
