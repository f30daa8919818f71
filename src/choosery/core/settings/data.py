"""``[data]``: how the user's own table maps onto choices."""

from choosery.core.settings.section import Section


class DataSettings(Section):
    pass
