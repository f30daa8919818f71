"""Every version of the wording, who saw which, and a count of deletions.

New columns have defaults, so that a server of the earlier release can go on until it is restarted.
"""

from alembic import op
from sqlalchemy import JSON, Column, Double, Integer, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "survey_wordings",
        Column("version", Integer, primary_key=True, autoincrement=False),
        Column("since", Double),
        Column("study", JSON, nullable=False),
    )
    # Format 1 kept only its latest wording. That becomes version 0, of all that was answered so far.
    op.execute("INSERT INTO survey_wordings (version, study) SELECT 0, study FROM survey_fieldwork")
    op.add_column("survey_answers", Column("wording", Integer, nullable=False, server_default="0"))
    op.add_column("survey_respondents", Column("wordings", JSON, nullable=False, server_default="[]"))
    op.execute("UPDATE survey_respondents SET wordings = '[0]' WHERE page > 0")
    op.add_column("survey_fieldwork", Column("deletions", Integer, nullable=False, server_default="0"))
    op.add_column("survey_fieldwork", Column("scrubbed", Integer, nullable=False, server_default="0"))
    op.add_column("survey_fieldwork", Column("deletion_receipt", Text))
