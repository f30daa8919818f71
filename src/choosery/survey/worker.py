"""One of several server processes. It imports nothing slow until Ctrl-C can end it."""

import json
import os
import signal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starlette.types import ASGIApp

SURVEY = "CHOOSERY_SURVEY"
"""The variable of the environment that holds the study file, the database and the public address."""


def worker_app() -> "ASGIApp":
    # uvicorn's handler would wait for the whole start, although there is nothing yet to save.
    graceful = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from choosery.io.study_file import load_study
    from choosery.survey.app import settled, survey_app

    study, database, url = json.loads(os.environ[SURVEY])
    app = settled(survey_app(load_study(study), database), url)
    signal.signal(signal.SIGINT, graceful)
    return app
