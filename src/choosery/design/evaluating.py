"""Score any design."""

from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.scoring.evaluation import Evaluation
from choosery.design.versions import read_any_design
from choosery.io.tables.reading import Source


def evaluate_design(study: Study, design: Source | Tasks, *, seed: int = 0) -> Evaluation:
    """Score a design, ours or from Ngene or Sawtooth, under the study's model and prior, on fresh draws.

    A design of items is scored by how evenly it shows them. Its result also has ``evenness``, ``pairs``,
    ``efficiency``, ``connected`` and ``balanced``.
    """
    study.check_has_tasks()
    study, tasks = read_any_design(study, design)
    if study.experiment.items:
        from choosery.design.items.evaluation import ItemEvaluation

        return ItemEvaluation(study, tasks, seed)
    return Evaluation(study, tasks, seed)
