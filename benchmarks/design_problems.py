"""Design problems with a known score, which the tests and the benchmark share."""

import numpy as np

from choosery import Study

UNRULED = {"criterion": "pooled", "allow_dominated": True, "allow_repeated": True, "balance": False}


def huber_zwerina(levels: list[int], tasks: int, size: float) -> Study:
    """Their problems, with part-worths evenly spaced from −size to size."""
    names = {f"x{a}": [f"l{n}" for n in range(count)] for a, count in enumerate(levels)}
    prior = {
        f"{name}.{level}": {"mean": worth}
        for name, own in names.items()
        for level, worth in zip(own[:-1], np.linspace(-size, size, len(own)), strict=False)
    }
    attributes = {name: {"levels": own, "coding": "effects"} for name, own in names.items()}
    design = {"alternatives": 3, "tasks": tasks, **UNRULED}
    return Study.from_dict({"attributes": attributes, "design": design, "prior": prior})


def ngene_efficient() -> Study:
    """The script in efficientdesign.ngd. Ngene balances each column, and bans dominance under the prior."""
    levels = {"b": [0, 1], "c": [0, 1], "d": [0, 1], "p": list(range(35, 84, 6))}
    means = {"b": 0.1, "c": 0.4, "d": 0.3, "p": 0.02, "constant.1": -1.2, "constant.2": -1.4}
    return _ngene(levels, means, 9, {"constants": [1, 2]})


def ngene_interaction() -> Study:
    """The script in effcont.ngd. Its (cow = 0) × vet differs from cow × vet by a main effect of vet."""
    binary = ("cow", "adv", "vet", "far")
    levels = {name: [0, 1] for name in binary} | {"met": list(range(5)), "bon": list(range(8))}
    means = dict.fromkeys([*binary, "bon", "constant.3"], 0.2) | {"met": 0.1, "cow:vet": 0.0}
    return _ngene(levels, means, 8, {"interactions": ["cow * vet"]})


def _ngene(levels: dict[str, list[int]], means: dict[str, float], tasks: int, model: dict) -> Study:
    return Study.from_dict(
        {
            "attributes": {name: {"levels": own, "better": "higher"} for name, own in levels.items()},
            "alternatives": {"3": {"opt_out": True}},
            "model": model,
            "design": {"alternatives": 2, "tasks": tasks, "blocks": 2, "balance": "per_alternative"},
            "prior": {name: {"mean": mean} for name, mean in means.items()},
        }
    )


def twelve_by_five(blocks: int = 10) -> Study:
    """12 attributes of 5 named levels, 4 alternatives, 12 tasks to a block, 10 constraints, a weak prior."""
    levels = ["v1", "v2", "v3", "v4", "v5"]
    within = [f'not (x{a} == "v5" and x{a + 1} == "v1")' for a in range(1, 9)]
    between = ["x10 != other.x10", 'if alt1.x11 == "v1" then alt2.x12 != "v1"']
    return Study.from_dict(
        {
            "attributes": {f"x{a}": {"levels": levels, "better": "higher"} for a in range(1, 13)},
            "design": {"alternatives": 4, "tasks": 12, "blocks": blocks, "constraints": within + between},
        }
    )
