from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest

import choosery
from choosery import InputError, Study, load, save

VERSION_1 = Path(__file__).with_name("simulated_fit_v1.nc")


def assert_same(one, other):
    if isinstance(one, Study):
        assert one.to_dict() == other.to_dict()
    elif is_dataclass(one):
        for each in fields(one):
            assert_same(getattr(one, each.name), getattr(other, each.name))
    elif isinstance(one, dict):
        assert list(one) == list(other)
        for key in one:
            assert_same(one[key], other[key])
    elif isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one, other, check_index_type=bool(len(one)), check_exact=True)
    else:
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("kind", ["nested", "mixed", "classes"])
def test_the_whole_fit_comes_back(make_fit, tastes, tmp_path, kind):
    facts = {"age": np.arange(40) + 0.5, "a/b": ["é", "007", "", "<b>"] * 10, "weight": np.arange(1, 41)}
    given = {"sections": {"covariates": {"age": {}}}, "facts": facts}
    fit = {
        "nested": lambda: make_fit(sections={"model": {"nests": {"fast": ["2", "3"]}}}, nesting=[0.4]),
        "mixed": lambda: make_fit(sd={"price": 0.1}, doubt={"hours": 1}, shift=[[1, 2, 3, 4]], **given),
        "classes": lambda: make_fit([tastes, {}], membership=[[0, 1], [0, 2]], **given),
    }[kind]()
    odd = pd.DataFrame({"n": [1, 2], "x": [np.nan, -np.inf]}, pd.Index(["λ", "7"], name="row"))
    fit = replace(fit, tables={"Odd": odd}, chains=4, seed=2**63 - 1, problems=("Stuck.",), notes=("é",))
    assert_same(fit, load(save(fit, tmp_path / "fit.nc")))


def test_arviz_reads_the_posterior():
    import xarray
    from arviz_stats.base import array_stats

    with xarray.open_datatree(VERSION_1) as tree:
        mean = tree["posterior"]["population_mean"].load()
        assert tree.attrs["format_version"] == 1
    assert mean.dims == ("chain", "draw", "coefficient")
    assert (
        array_stats.rhat(mean.sel(coefficient="price").values)
        <= load(VERSION_1).statistics["max_rhat"] + 1e-6
    )


def test_a_fit_from_the_first_release_still_opens_and_predicts(scenario):
    fit = load(VERSION_1)
    assert (fit.method, fit.seed, len(fit.choices.people)) == ("hb", 1, 30)
    assert fit.parameters.loc["price", "estimate"] == pytest.approx(fit.draws.mean[:, 0, 0].mean())
    # As that release predicted them.
    assert choosery.predict(fit, scenario, complexity="own")["share"].tolist() == pytest.approx(
        [0.323, 0.333, 0.344], abs=0.003
    )
    assert "Hold-out" in choosery.build_report(fit).html()


def test_other_files_are_refused_with_the_reason(make_fit, tmp_path, run):
    whole = save(make_fit(doubt={"price": 1}), "fit.nc").read_bytes()
    at = whole.index(load("fit.nc").draws.mean[500].tobytes())
    Path("flipped.nc").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    Path("edited.nc").write_bytes(whole.replace(b"-123.4", b"-123.5"))
    Path("cut.nc").write_bytes(whole[: len(whole) // 2])
    Path("text.nc").write_text("person,task\n")
    h5netcdf.File("foreign.nc", "w").close()
    with h5netcdf.File("fit.nc", "a") as file:
        file.attrs["format_version"] = 3
    reasons = dict.fromkeys(["flipped", "edited", "cut", "text"], "not a saved fit, or is damaged")
    reasons |= {"foreign": "another program", "fit": "Upgrade choosery", "absent": "cannot be read"}
    for name, reason in reasons.items():
        with pytest.raises(InputError, match=f"{name}.nc: .*{reason}"):
            load(f"{name}.nc")
    assert run("report", "cut.nc").status == 2
