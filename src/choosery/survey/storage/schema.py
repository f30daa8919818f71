"""Today's tables. A change here needs a migration, and `FORMAT` raised to it."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Integer, MetaData, Table, Text

FORMAT = "5"
FORMAT_TABLE = "survey_format"

metadata = MetaData()

fieldwork = Table(
    "survey_fieldwork",
    metadata,
    Column("edition", Integer, primary_key=True, autoincrement=False),
    Column("paused", Boolean, nullable=False),
    Column("signing_key", Text, nullable=False),
    Column("secret", Text, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("fit_started", Double),
    Column("estimates", JSON(none_as_null=True)),
    Column("study", JSON, nullable=False),
    Column("design", JSON(none_as_null=True)),
    Column("deletions", Integer, nullable=False, server_default="0"),
    # How many of the deletions have been overwritten in the files too.
    Column("scrubbed", Integer, nullable=False, server_default="0"),
    Column("deletion_receipt", Text),
    Column("layout", JSON(none_as_null=True)),
    Column("arm_designs", JSON, nullable=False, server_default="{}"),
)
"""One row. Its edition rises when a design that nobody has answered is replaced."""

respondents = Table(
    "survey_respondents",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("panel_id", Text, unique=True),
    Column("preview", Boolean, nullable=False),
    # It keeps the name that it had while everybody saw one sequence of pages.
    Column("page", Integer, nullable=False, key="turns"),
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
    Column("shown", JSON(none_as_null=True)),
    Column("wordings", JSON, nullable=False, server_default="[]"),
    Column("page_id", Text),
    Column("settled", Text, nullable=False, server_default="consent"),
    Column("browser", Text, nullable=False, server_default=""),
    Column("unasked", JSON, nullable=False, server_default="[]"),
    Column("attempts", JSON, nullable=False, server_default="{}"),
    Column("entered", JSON, nullable=False, server_default="{}"),
    Column("play", JSON(none_as_null=True)),
    # A deleted person's number is never given again.
    sqlite_autoincrement=True,
)

HAS_BEGUN = (respondents.c.turns > 0) & respondents.c.outcome.is_distinct_from("no_consent")
"""Declining is no answer to the study."""

answers = Table(
    "survey_answers",
    metadata,
    Column("respondent", ForeignKey(respondents.c.number, ondelete="CASCADE"), primary_key=True),
    Column("task", Integer, primary_key=True),
    Column("chosen", Integer, nullable=False),
    Column("declined", Boolean),
    Column("seconds", Double, nullable=False),
    Column("shown", JSON, nullable=False),
    Column("wording", Integer, nullable=False, server_default="0"),
    Column("later", JSON(none_as_null=True)),
)

wordings = Table(
    "survey_wordings",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("since", Double),
    Column("study", JSON, nullable=False),
)

priors = Table(
    "survey_priors",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("population", JSON, nullable=False),
)
