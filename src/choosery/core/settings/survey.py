"""``[survey]``: the pages, wording and fieldwork rules of the web survey."""

from choosery.core.settings.section import Section


class SurveySettings(Section):
    pass
