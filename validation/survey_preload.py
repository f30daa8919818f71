"""Loaded once by the process that servers are forked from, so that each starts with libraries and kernels."""

import alembic.command  # noqa: F401
import psycopg  # noqa: F401
import sqlalchemy.dialects.postgresql.psycopg  # noqa: F401

import choosery.cli.serve
import choosery.survey.server  # noqa: F401
from choosery.design.policies import make_policy
from choosery.survey.tasks import TaskSource
from validation.survey_kills import STUDY

TaskSource(STUDY, make_policy(STUDY), seed=0).warm_up()
