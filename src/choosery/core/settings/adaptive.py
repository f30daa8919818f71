"""``[adaptive]``: how a sequential design chooses each task."""

from choosery.core.settings.section import Section


class AdaptiveSettings(Section):
    pass
