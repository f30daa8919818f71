"""Loaded once by the process that servers are forked from, so that each starts with libraries and kernels."""

import alembic.command  # noqa: F401
import psycopg  # noqa: F401
import sqlalchemy.dialects.postgresql.psycopg  # noqa: F401

import choosery.cli.serve
import choosery.survey.server  # noqa: F401
from choosery import Study
from choosery.design.policies import make_policy
from choosery.survey.tasks import TaskSource

STUDY = Study.from_dict(
    {
        "attributes": {name: {"levels": [1, 2, 3]} for name in "ab"},
        "design": {"kind": "sequential", "alternatives": 2, "tasks": 3, "initial_tasks": 2},
    }
)
TaskSource(STUDY, make_policy(STUDY), seed=0).warm_up()
