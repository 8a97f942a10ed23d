"""Checksums of draws made on a CPU, which every device and version of JAX must reproduce."""

import json
import zlib

import jax
import numpy as np
import pytest

import jboot
from jboot import stats
from tests.schemes.cases import ROWS, N
from tests.support import DATA

FEW = {"key": 7, "n_resamples": 50}
BITS = 2.0 ** np.arange(20)
first_bits = jboot.weighted(lambda x, weights: weights[:20])


def rows(scheme):
    return lambda: jboot.weights(N, scheme=scheme, **FEW)


def permuted(statistic, kind):
    return lambda: (
        jboot.permutation_test((BITS[:10], BITS[10:]), statistic, kind=kind, **FEW).replicates
    )


def little():
    result = jboot.little_bootstraps(np.arange(10**5), first_bits, gamma=0.7, n_subsets=1, **FEW)
    return result._offsets + result.subset_average[:, None, None]


def streamed():
    scaled = jboot.stream([np.eye(99)], stats.sum, **FEW).replicates
    return scaled / np.where(scaled > 1e-9, scaled, np.inf).min(axis=1, keepdims=True)


DRAWS = {name: rows(scheme) for name, scheme in ROWS.items()} | {
    "long": lambda: jboot.indices(70_001, **FEW),
    "shuffles": permuted(lambda a, b: a.sum(), "independent"),
    "selections": permuted(stats.difference(stats.sum), "independent"),
    "swaps": permuted(lambda a, b: a.sum(), "samples"),
    "little": little,
    "stream": streamed,
}


def checksum(name):
    return zlib.crc32(np.round(DRAWS[name]()).astype("<i8").tobytes())


@pytest.mark.parametrize("name", DRAWS)
def test_draws_are_the_same_everywhere(name):
    assert checksum(name) == json.loads((DATA / "draws.json").read_text())[name]


def test_the_gpus_form_of_the_sums_gives_the_same_replicates(monkeypatch):
    def run():
        data = [np.cos(np.arange(n * 2)).reshape(n, 2) for n in (61, 5003, 40_009)]
        return [jboot.bootstrap(x, stats.var, **FEW).replicates for x in data]

    expected = run()
    monkeypatch.setattr(
        jboot.engine.Engine, "platform", "gpu" if jax.default_backend() == "cpu" else "cpu"
    )
    np.testing.assert_allclose(run(), expected, 1e-10)
