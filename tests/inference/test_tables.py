"""Results as data frames and as HTML."""

import pickle
import sys
from xml.etree import ElementTree

import jax
import numpy as np
import pandas as pd
import pytest

import jboot
from jboot import ensemble, stats
from tests.support import allow_doubts, close, skewed

pytestmark = allow_doubts
HOSTILE = "<img src=x onerror='a&b'>"
X, Y, GROUPS = skewed(60), skewed(60, 1), np.arange(60) % 6


def test_a_frame_has_the_names_and_the_unrounded_values():
    table = pd.DataFrame({"price": X, "age": Y, "shop": np.where(GROUPS < 2, "north", "east")})
    result = jboot.bootstrap(table, stats.mean, by="shop", key=0)
    frame, limits = result.to_frame(0.9, "basic"), result.interval(0.9, "basic")
    assert result.groups == ("east", "north")
    row = frame.loc["north", "age"]
    close([row.estimate, row.low, row.high], [Y[GROUPS < 2].mean(), *(v["age"][1] for v in limits)])
    assert (row.method, row.standard_error) == ("basic", result.standard_error["age"][1])
    polars, arrow = (result.to_frame(0.9, "basic", backend=b) for b in ("polars", "pyarrow"))
    assert polars.to_dicts() == arrow.to_pylist() == frame.reset_index().to_dict("records")


def simulate(key):
    return jax.random.normal(key, (10,))


REPORTS = {
    "standard_error": lambda: jboot.bootstrap(X, {HOSTILE: stats.mean}, key=0),
    "acceleration": lambda: jboot.jackknife({HOSTILE: X}, stats.mean),
    "p_value": lambda: jboot.permutation_test(
        {HOSTILE: X - 1.5}, stats.mean, kind="samples", key=0
    ),
    "t": lambda: jboot.wild_cluster_test({HOSTILE: X}, Y, GROUPS, coefficient=0, key=0),
    "subset_average": lambda: jboot.little_bootstraps({HOSTILE: X}, stats.mean, key=0, n_subsets=2),
    "power": lambda: jboot.power(
        simulate, lambda x, key: {HOSTILE: 1.0 * (x[0] > 0)}, key=0, n_datasets=9
    ),
    "coverage": lambda: jboot.coverage(
        simulate, {HOSTILE: stats.mean}, 0, key=0, n_datasets=9, methods="basic"
    ),
}


def cells(report):
    return [cell.text for cell in ElementTree.fromstring(report._repr_html_()).iter("td")]


@pytest.mark.parametrize("figure", REPORTS)
def test_every_report_has_a_frame_and_escaped_html(figure):
    report = REPORTS[figure]()
    frame = report.to_frame().reset_index()
    assert frame["name"].tolist() == [HOSTILE]
    close(frame[figure][0], jax.tree.leaves(getattr(report, figure))[0])
    assert cells(report)[0] == HOSTILE
    assert all(cell in str(report) for cell in cells(report))


def test_models_reports_are_escaped_too():
    found = ensemble.bias_variance({HOSTILE: ensemble.Ridge()}, X, Y, key=0, n_fits=20)
    assert cells(found)[0] == HOSTILE


def test_a_missing_extra_names_its_install_command(monkeypatch):
    result = jboot.bootstrap(X, stats.mean, key=0)
    for module in ("polars", "matplotlib"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "jboot.plotting", raising=False)
    monkeypatch.delattr(jboot, "plotting", raising=False)
    with pytest.raises(ImportError, match=r'pip install "jboot\[polars\]"'):
        result.to_frame(backend="polars")
    with pytest.raises(ImportError, match=r'pip install "jboot\[plot\]"'):
        result.plot()


def test_a_returned_series_is_matched_and_named_by_its_labels():
    votes = pd.Series(["yes"] * 31 + ["no"] * 29)
    shares = jboot.host(lambda each: each.value_counts(normalize=True))
    result = jboot.bootstrap(votes, shares, key=0, n_resamples=50)
    assert result.names == ("yes", "no")
    close(result.replicates[:, 0], (jboot.indices(60, key=0, n_resamples=50) < 31).mean(axis=1))
    assert pickle.loads(pickle.dumps(result)).names == result.names

    table = pd.DataFrame({"x": X, "y": Y, "half": GROUPS % 2})
    both = {"r": jboot.host(lambda each: each.corr()), "mean": stats.mean}
    names = jboot.bootstrap(table, both, by="half", key=0, n_resamples=5).names
    assert (names[1], names[4], names[8]) == ("0: r[x, y]", "1: r[x, x]", "0: mean.x")
    with pytest.raises(ValueError, match="same labels in the same order"):
        jboot.bootstrap((votes, votes[25:]), stats.difference(shares), key=0)


def test_a_series_of_rows_goes_by_position():
    rows = jboot.resamples(X, key=0, n_resamples=9)
    for function, count in ((lambda x: x.sort_values(), 60), (lambda x: x.nsmallest(3), 3)):
        result = jboot.bootstrap(pd.Series(X), jboot.host(function), key=0, n_resamples=9)
        close(result.replicates, np.sort(rows)[:, :count])
