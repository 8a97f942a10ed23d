"""Warm timings of a job and of its peers."""

import dataclasses
import time
from collections.abc import Callable

import jax

# A peer that would take longer than this is timed on fewer resamples, and scaled up.
PEER_SECONDS = 1.0


@dataclasses.dataclass(frozen=True)
class Job:
    """
    Attributes:
        build: Makes the data. Returns jboot's call and a dict of peers' calls, each a function of
            the number of resamples. A peer with settings to try is a list of such functions.
        target: The least speed-up over the fastest peer that counts as success.
    """

    name: str
    n: int
    n_resamples: int
    build: Callable
    target: float | None = None


def measure(job):
    ours, peers = job.build(job.n)
    seconds = {}
    for name, calls in peers.items():
        try:
            seconds[name] = _peer_seconds(calls if isinstance(calls, list) else [calls], job)
        except ImportError:
            continue
    return {
        "job": job.name,
        "n": job.n,
        "n_resamples": job.n_resamples,
        "seconds": best_seconds(ours, job.n_resamples),
        "peers": seconds,
        "target": job.target,
    }


def once(call, n_resamples):
    start = time.perf_counter()
    jax.block_until_ready(call(n_resamples))
    return time.perf_counter() - start


def best_seconds(call, n_resamples, patience=0.6):
    """The best of at least two warm calls, and of as many more as fit in `patience` seconds."""
    if (first := once(call, n_resamples)) > 10:
        return first
    times = []
    while len(times) < 2 or (sum(times) < patience and len(times) < 50):
        times.append(once(call, n_resamples))
    return min(times)


def _peer_seconds(calls, job):
    few = min(job.n_resamples, max(2 * 10**6 // job.n, 4))
    if jax.default_backend() != "cpu" and getattr(calls[0], "on_gpu", False):
        few = job.n_resamples
    trials = [(best_seconds(call, few, patience=0), call) for call in calls]
    seconds, call = min(trials, key=lambda trial: trial[0])
    count = min(job.n_resamples, max(int(few * PEER_SECONDS / seconds), few))
    scaled = best_seconds(call, count) if count > few or seconds < 0.1 else seconds
    if count == job.n_resamples:
        return scaled
    # What a call costs with next to no resamples is paid once, and must not be scaled up.
    fixed = min(best_seconds(call, 2, patience=0), scaled / 2) if count > 8 else 0
    return fixed + (scaled - fixed) * job.n_resamples / count
