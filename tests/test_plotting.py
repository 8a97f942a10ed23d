"""What the pictures show, read back from their artists."""

import jax
import numpy as np
import pytest
from matplotlib import pyplot

import jboot
from jboot import stats
from tests.support import allow_doubts, close, skewed

pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def _drawn_and_closed():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def bars(ax, layer=0):
    return np.array([(b.get_center()[0], b.get_height()) for b in ax.containers[layer]]).T


def test_a_histogram_with_the_estimate_and_the_interval():
    result, ax = jboot.bootstrap(skewed(50), stats.mean, key=0), pyplot.gca()
    assert result.plot(ax, level=0.8) is ax
    centres, heights = bars(ax)
    close(heights.sum(), 1, 0.003)
    close(centres @ heights, result.mean, 0.005)
    span = ax.patches[-1]
    close((span.get_x(), span.get_x() + span.get_width()), result.interval(0.8))
    assert ax.lines[0].get_xdata()[0] == result.estimate


@pytest.mark.parametrize("data", [[0, 1, 1] * 4, [7] * 5, [0] * 5, 1e9 + np.arange(5) % 2])
def test_few_values_get_a_bar_each(data):
    result = jboot.bootstrap(data, stats.mean, key=0)
    values, counts = np.unique(result.replicates.round(5), return_counts=True)
    close(bars(result.plot()), np.array([values, counts / 9999]), 0, 1e-5)


def test_panels_for_a_few_outputs_and_a_forest_for_many():
    table = {name: skewed(30, seed) for seed, name in enumerate(["$a_$", "b", "c"])}
    result = jboot.bootstrap(table, stats.mean, key=0)
    for axes in (result.plot(), result.plot_quantiles()):
        assert "$a_$" in (axes[0].get_xlabel(), axes[0].get_ylabel())
        assert len(axes) == 3
    for result in (result, jboot.bootstrap(skewed(3000).reshape(30, 100), stats.mean, key=0)):  # noqa: B020
        ax = result.plot(pyplot.subplots()[1])
        ends = np.array(ax.collections[0].get_segments())[:, :, 0]
        close(ends.T.ravel(), np.hstack(jax.tree.leaves(result.interval())))


@allow_doubts
def test_failed_replicates_are_mentioned():
    result = jboot.bootstrap(([1, 1, 2, 3], [1, 2, 3, 5]), stats.correlation, key=0)
    assert f"{result.n_failed:,} NaN" in " ".join(t.get_text() for t in result.plot().texts)
    assert np.isfinite(result.plot_quantiles().lines[0].get_ydata()).all()


def test_a_band_is_drawn_in_order_of_x():
    result = jboot.bootstrap(skewed(120).reshape(30, 4), stats.mean, key=0)
    ax = result.plot_band([3, 1, 2, 0])
    close(ax.lines[-1].get_ydata(), result.estimate[[3, 1, 2, 0]])
    close(ax.collections[0].get_paths()[0].vertices[:, 1].max(), result.band().high.max())
    with pytest.raises(ValueError, match="each of 4 outputs"):
        result.plot_band([1, 2])


def test_the_marked_bars_are_the_p_value():
    test = jboot.permutation_test(([1, 2, 5, 3], [4, 8, 9]), stats.difference(np.mean), key=0)
    close(2 * bars(test.plot(), 1)[1].sum(), test.p_value)
    x, labels = np.vander(skewed(30), 2), np.arange(30) // 5
    wild = jboot.wild_cluster_test(x, skewed(30, 1), labels, coefficient=0, key=0)
    close(bars(wild.plot(), 1)[1].sum(), wild.p_value)


def test_a_coverage_chart():
    study = jboot.coverage(lambda k: jax.random.normal(k, (9,)), np.mean, 0, key=0, n_datasets=99)
    ax = study.plot()
    close(ax.lines[0].get_xdata(), np.array(list(study.coverage.values())))
    assert ax.get_yticklabels()[0].get_text() == "BCa"
