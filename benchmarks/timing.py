"""Warm timings of a job and of its peers."""

import dataclasses
import time
from collections.abc import Callable

import jax

# A peer that would take longer than this is timed on fewer resamples, and scaled up.
PEER_SECONDS = 0.6
# The time that each of its settings gets, to show which is best.
TRIAL_SECONDS = 0.15


@dataclasses.dataclass(frozen=True)
class Job:
    """
    Attributes:
        build: Makes the data. Returns jboot's call and a dict of peers' calls, each a function of
            the number of resamples. A peer with settings to try is a list of such functions.
        target: The least speed-up over the fastest peer that counts as success.
        fresh: Whether to measure first-call time and memory too.
    """

    name: str
    n: int
    n_resamples: int
    build: Callable
    target: float | None = None
    fresh: bool = True


def measure(job):
    ours, peers = job.build(job.n)
    seconds = {}
    peers = {name: calls if isinstance(calls, list) else [calls] for name, calls in peers.items()}
    # Where there are peers on the GPU, those on the CPU are no match and only take time.
    on_gpu = {name: calls for name, calls in peers.items() if getattr(calls[0], "on_gpu", False)}
    for name, calls in (on_gpu or peers).items():
        try:
            seconds[name] = _peer_seconds(calls, job)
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
    """A peer marked `whole` is never scaled up from fewer resamples, and one marked `stands_for`
    does only that fraction of the job."""
    if getattr(calls[0], "whole", False):
        seconds = min(best_seconds(call, job.n_resamples, patience=0.2) for call in calls)
        return seconds * getattr(calls[0], "stands_for", 1)
    few = min(job.n_resamples, max(200_000 // job.n, 8))
    count = min(job.n_resamples, max(int(few * TRIAL_SECONDS / _warm(calls[0], few)), few))
    seconds, call = min(((_warm(call, count), call) for call in calls), key=lambda pair: pair[0])
    count = min(job.n_resamples, max(int(count * PEER_SECONDS / seconds), count))
    seconds = min(once(call, count) for _ in range(2 if count < job.n_resamples else 5))
    if count == job.n_resamples:
        return seconds
    # What a call costs however few its resamples is paid once, and must not be scaled up.
    half = min(once(call, count // 2) for _ in range(2))
    each = min(max((seconds - half) / (count - count // 2), seconds / count / 2), seconds / count)
    return seconds + each * (job.n_resamples - count)


def _warm(call, n_resamples):
    once(call, n_resamples)
    return once(call, n_resamples)
