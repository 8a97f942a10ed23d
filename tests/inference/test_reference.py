"""Published data sets, against R's boot package."""

import jax.numpy as jnp
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.support import REFERENCE, matches_reference, reference_data

B = 100_000


def slope(column):
    def fit(cars):
        design = jnp.stack([jnp.ones_like(cars["wt"]), cars["wt"], cars["hp"]], axis=1)
        return jnp.linalg.solve(design.T @ design, design.T @ cars["mpg"])[column]

    return fit


def arms(data):
    return data["g"][data["group"] == 1], data["g"][data["group"] == 2]


CASES = [
    ("cars_correlation", lambda d: d, stats.correlation),
    ("cars_correlation", lambda d: d, lambda d: jnp.corrcoef(d["speed"], d["dist"])[0, 1]),
    ("aircondit_mean", lambda d: d["hours"], stats.mean),
    ("aircondit_mean", lambda d: d["hours"], jboot.weighted(jnp.average)),
    ("city_ratio", lambda d: (d["x"], d["u"]), stats.ratio),
    ("city_ratio", lambda d: d, jboot.host(lambda d: d["x"].sum() / d["u"].sum())),
    ("gravity_difference", arms, stats.difference(stats.mean)),
    ("gravity_difference", arms, lambda a, b: a.mean() - b.mean()),
    ("mtcars_slope_wt", lambda d: d, slope(1)),
    ("mtcars_slope_hp", lambda d: d, slope(2)),
]


@pytest.mark.parametrize(("name", "arrange", "statistic"), CASES)
def test_independent_cases(name, arrange, statistic):
    paired = False if arrange is arms else None
    data = arrange(reference_data(name))
    result = jboot.bootstrap(data, statistic, key=1, n_resamples=B, paired=paired)
    found = {
        "estimate": result.estimate,
        "se": result.standard_error,
        "bias": result.bias,
        "acceleration": result.acceleration,
    }
    for method in ("percentile", "basic", "normal", "bca"):
        label = "bca_midrank" if method == "bca" else method
        found[f"{label}_low"], found[f"{label}_high"] = result.interval(method=method)
    for quantity, value in found.items():
        matches_reference(name, quantity, value, B)


def design(cars):
    return np.column_stack([np.ones(32), cars["wt"], cars["hp"]]), cars["mpg"]


SMOOTH = [
    ("cars_correlation", lambda d: d, stats.correlation, ()),
    ("aircondit_mean", lambda d: d["hours"], stats.mean, ()),
    ("city_ratio", lambda d: (d["x"], d["u"]), stats.ratio, ()),
    ("city_ratio", lambda d: d, jboot.weighted(lambda d, w: (w @ d["x"]) / (w @ d["u"])), ()),
    ("gravity_difference", arms, stats.difference(stats.mean), ()),
    ("mtcars_slope_wt", design, stats.ols, 1),
    ("mtcars_slope_hp", design, stats.ols, 2),
]


@pytest.mark.parametrize(("name", "arrange", "statistic", "output"), SMOOTH)
def test_studentized_abc_and_jackknife(name, arrange, statistic, output):
    data, options = arrange(reference_data(name)), {"paired": False} if arrange is arms else {}
    result = jboot.bootstrap(data, statistic, key=1, n_resamples=B, studentize=True, **options)
    jackknife = jboot.jackknife(data, statistic, **options)
    found = dict(zip(["studentized_low", "studentized_high"], result.interval(), strict=True)) | {
        "ij_se": result._shaped(result._error),
        "jackknife_se": jackknife.standard_error,
        "jackknife_bias": jackknife.bias,
        "acceleration": jackknife.acceleration,
    }
    for quantity, value in found.items():
        matches_reference(name, quantity, value[output], B)
    expected = REFERENCE[name]["expected"]
    for side, limit in jboot.abc_interval(data, statistic, **options)._asdict().items():
        assert abs(limit[output] - expected[f"abc_{side}"][0]) < 0.005 * expected["se"][0]
