"""What respondents read, on any kind of questionnaire."""

from collections.abc import Sequence

from choosery.core.settings.phrases import filled
from choosery.core.study import Study


def markdown(text: str) -> str:
    """As HTML. Typed HTML stays text, and there are no images, which would be requests to third parties."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable("image").render(text)


def letter(position: int) -> str:
    """A, B, … Z, AA, AB, …"""
    return (letter(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def headings(study: Study, labels: Sequence[str]) -> list[str]:
    """The heading of each of these alternatives. Unlabelled ones are lettered in the order given."""
    experiment, phrases = study.experiment, study.settings.survey.phrases
    varying = [label for label in labels if label not in experiment.fixed]

    def plain(label: str) -> str:
        if label in experiment.fixed:
            return phrases.opt_out if label in experiment.opt_outs else phrases.status_quo
        return label if experiment.labelled else filled(phrases.option, letter=letter(varying.index(label)))

    given = {label: settings.label for label, settings in experiment.alternatives.items()}
    return [given.get(label) or plain(label) for label in labels]
