"""A hand-tuned Numba loop for the mean: the measure of what this processor can do."""

import functools

import numpy as np

from benchmarks.peers import TAILS, library

U = np.uint64


def numba_mean(x):
    def run(count):
        return np.quantile(_compiled(len(x) <= 2**12)(x, count), TAILS)

    return run


@functools.cache
def _compiled(short):
    """SplitMix64, with as many rows from each word as jboot takes, and four running sums."""
    numba = library("numba")

    @numba.njit(inline="always")
    def word(state):
        z = (state ^ (state >> U(30))) * U(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
        return z ^ (z >> U(31))

    @numba.njit(parallel=True, fastmath=True, boundscheck=False)
    def means(x, count):
        n, gamma, found = U(len(x)), U(0x9E3779B97F4A7C15), np.empty(count)
        for replicate in numba.prange(count):
            state, a, b, c, d = word(U(replicate + 1) * gamma), 0.0, 0.0, 0.0, 0.0
            for _ in range(len(x) // 4):
                state += gamma
                first = word(state)
                second = first * n
                if short:
                    third = second * n
                else:
                    state += gamma
                    third = word(state)
                a += x[(first >> U(32)) * n >> U(32)]
                b += x[(second >> U(32)) * n >> U(32)]
                c += x[(third >> U(32)) * n >> U(32)]
                d += x[(third * n >> U(32)) * n >> U(32)]
            for _ in range(len(x) % 4):
                state += gamma
                a += x[(word(state) >> U(32)) * n >> U(32)]
            found[replicate] = (a + b + c + d) / len(x)
        return found

    return means
