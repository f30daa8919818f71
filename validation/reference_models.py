"""Studies of the Swissmetro and mode choice files, for which independent estimates exist."""

import choosery

_KNOTS = {
    "t1": "min(time, 0.9)",
    "t2": "min(max(time - 0.9, 0), 0.9)",
    "t3": "min(max(time - 1.8, 0), 0.9)",
    "t4": "max(time - 2.7, 0)",
}
_NESTS = {"existing": ["train", "car"], "public": ["train", "sm"]}
_ONLY_IN_TERMS = {"time": {"coding": "none"}}
_ONE, _TWO = (
    {
        "model": {
            "common": ["time", "cost", "constant"],
            "error_components": dict(list(_NESTS.items())[:count]),
        }
    }
    for count in (1, 2)
)
_TRIMMED = {"data": {"keep": "PURPOSE in [1, 3] and CHOICE != 0 and ID not in [19, 394, 476]"}}
SWISSMETRO = {
    "base": {},
    "boxcox": {
        "attributes": _ONLY_IN_TERMS,
        "model": {"terms": {"time": "boxcox(time, power)"}, "parameters": {"power": {"start": 1}}},
    },
    "piecewise": {"attributes": _ONLY_IN_TERMS, "model": {"terms": _KNOTS}},
    "piecewise_bounded": {
        "attributes": _ONLY_IN_TERMS,
        "model": {"terms": _KNOTS, "bounds": {name: {"high": 0} for name in _KNOTS}},
    },
    "scale": {"covariates": {"GROUP": {"levels": [2, 3]}}, "model": {"scale": ["GROUP"]}},
    "cnl": {"model": {"nests": _NESTS}},
    "cnl_rich": {
        "attributes": {
            "time": {"specific": True},
            "headway": {"specific": True, "alternatives": ["train", "sm"]},
        },
        "model": {
            "nests": _NESTS,
            "terms": {f"ga_{j}": f'GA * (alternative == "{j}")' for j in ("train", "sm")},
        },
        "data": {"columns": {"headway": "{}_HE"}},
    },
    "ec_one": _ONE,
    "ec_two": _TWO,
    "ec_one_trim": _ONE | _TRIMMED,
    "ec_two_trim": _TWO | _TRIMMED,
}


def _joint(factor, *parameters):
    public = ["air", "rail"]
    # No distance is given, so the mean time of the available modes stands in for it.
    modes = "car", "bus", "air", "rail"
    length = f"({' + '.join(f'av_{j} * time_{j}' for j in modes)}) / ({' + '.join(f'av_{j}' for j in modes)})"
    columns = {"wifi": "service_{} == 2", "food": "service_{} == 3", "length": length}
    return {
        "attributes": {
            "cost": {"coding": "none"},
            "access": {"alternatives": ["bus", *public]},
            "wifi": {"alternatives": public},
            "food": {"alternatives": public},
        },
        "covariates": {"female": {}},
        "model": {
            "interactions": ["constant * female"],
            "terms": {
                "time_business": "time * business",
                "cost": f"cost{factor}",
                "cost_business": f"business * cost{factor}",
            },
            "parameters": {name: {"start": 0} for name in parameters},
            "scale": ["SP"],
        },
        "data": {"columns": columns},
    }


_INCOME = " * (income / 44748.274) ** eta_income"
MODE_CHOICE = {
    "sp_simple": {"data": {"keep": "SP == 1"}},
    "joint_scale": _joint(""),
    "joint_income": _joint(_INCOME, "eta_income"),
    "joint_income_length": _joint(f"{_INCOME} * (length / 200) ** eta_length", "eta_income", "eta_length"),
}


def swissmetro(name):
    fares = {"train": "TRAIN_CO * (GA == 0) / 100", "sm": "SM_CO * (GA == 0) / 100", "car": "CAR_CO / 100"}
    tables = {
        "attributes": {"time": {}, "cost": {}},
        "model": {"constants": ["train", "car"]},
        "design": {"alternatives": ["train", "sm", "car"]},
        "data": {
            "keep": "PURPOSE in [1, 3] and CHOICE != 0",
            "columns": {"person": "ID", "available": "{}_AV", "time": "{}_TT / 100", "cost": fares},
            "codes": {"alternative": {"train": 1, "sm": 2, "car": 3}},
        },
    }
    return choosery.Study.from_dict(tables).changed(**SWISSMETRO[name])


def mode_choice(name):
    modes = {"car": 1, "bus": 2, "air": 3, "rail": 4}
    tables = {
        "attributes": {"time": {"specific": True}, "cost": {}},
        "model": {"constants": list(modes)[1:]},
        "design": {"alternatives": list(modes)},
        "data": {"columns": {"person": "ID"}, "codes": {"alternative": modes}},
    }
    return choosery.Study.from_dict(tables).changed(**MODE_CHOICE[name])
