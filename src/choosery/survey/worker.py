"""One of several server processes. It imports nothing slow until Ctrl-C can end it."""

import json
import os
import signal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

STUDY_AND_DATABASE = "CHOOSERY_SURVEY"
"""The variable of the environment that names them."""


def worker_app() -> "FastAPI":
    # uvicorn's handler would wait for the whole start, although there is nothing yet to save.
    graceful = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from choosery.io.study_file import load_study
    from choosery.survey.app import survey_app
    from choosery.survey.server import settled

    study, database = json.loads(os.environ[STUDY_AND_DATABASE])
    app = settled(survey_app(load_study(study), database))
    signal.signal(signal.SIGINT, graceful)
    return app
