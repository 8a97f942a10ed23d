"""Warm timings of a job and of its peers."""

import dataclasses
import time
from collections.abc import Callable

import jax

# Each setting of each peer gets a trial this long. The best two then get a longer run.
TRIAL_SECONDS, PEER_SECONDS = 0.03, 0.25
# Not a peer, but the measure of what the machine can do.
REFERENCE = "Numba loop"


@dataclasses.dataclass(frozen=True)
class Job:
    """
    Attributes:
        build: Makes the data. Returns jboot's call and a dict of peers' calls, each a function of
            the number of resamples. A peer with settings to try is a list of such functions.
        target: The least speed-up over the fastest peer that counts as success.
        fresh: Whether to measure first-call time and memory too.
        way: What sets it apart from the plain job, whose data are smooth float64 NumPy arrays.
        quick: Whether it is among the few that `--quick` times.
    """

    name: str
    n: int
    n_resamples: int
    build: Callable
    target: float | None = None
    fresh: bool = True
    way: str = ""
    quick: bool = False

    @property
    def title(self):
        return ", ".join(
            filter(None, [self.name, self.way, f"n={self.n}", f"B={self.n_resamples}"])
        )


def measure(job):
    ours, peers = job.build(job.n)
    peers = {name: calls if isinstance(calls, list) else [calls] for name, calls in peers.items()}
    # Where there are peers on the GPU, those on the CPU are no match and only take time.
    on_gpu = {name: calls for name, calls in peers.items() if getattr(calls[0], "on_gpu", False)}
    trials = {}
    for name, calls in (on_gpu or peers).items():
        try:
            trials[name] = min((_trial(call, calls[0], job) for call in calls), key=lambda t: t[0])
        except ImportError:
            continue
    seconds = {name: trial[0] for name, trial in trials.items()}
    best = sorted(seconds.keys() - {REFERENCE}, key=seconds.get)[:2]
    for name in seconds.keys() & {*best, REFERENCE}:
        if (call := trials[name][1]) is not None:
            seconds[name] = _scaled_seconds(call, job, seconds[name])
    # Peers' idle threads spin for a moment, and would take a core.
    time.sleep(0.15)
    return {
        "job": job.name,
        "way": job.way,
        "n": job.n,
        "n_resamples": job.n_resamples,
        "seconds": best_seconds(ours, job.n_resamples),
        "reference": seconds.pop(REFERENCE, None),
        "peers": seconds,
        "target": job.target,
    }


def once(call, n_resamples):
    start = time.perf_counter()
    jax.block_until_ready(call(n_resamples))
    return time.perf_counter() - start


def best_seconds(call, n_resamples, patience=0.3):
    """The best of as many warm calls as fit in `patience` seconds; two, unless they are long."""
    if (first := once(call, n_resamples)) > 10:
        return first
    times = [once(call, n_resamples)]
    while sum(times) < (1.5 if len(times) < 2 else patience) and len(times) < 200:
        times.append(once(call, n_resamples))
    return min(times)


def _trial(call, marked, job):
    """A rough time for the whole job, and the call if it should be timed again.

    A peer marked `whole` is never scaled up from fewer resamples, and one marked `stands_for` does
    only that fraction of the job.
    """
    if getattr(marked, "whole", False):
        seconds = best_seconds(call, job.n_resamples, patience=0.15)
        return seconds * getattr(marked, "stands_for", 1), None
    count = min(job.n_resamples, max(20_000 // job.n, 4))
    once(call, count)
    while (seconds := once(call, count)) < TRIAL_SECONDS / 2 and count < job.n_resamples:
        count = min(job.n_resamples, int(count * TRIAL_SECONDS / seconds))
    return seconds * job.n_resamples / count, call


def _scaled_seconds(call, job, rough):
    count = min(job.n_resamples, max(int(job.n_resamples * PEER_SECONDS / rough), 16))
    if count == job.n_resamples:
        return best_seconds(call, count, patience=0.2)
    seconds, half = (min(once(call, each) for _ in range(2)) for each in (count, count // 2))
    # What a call costs however few its resamples is paid once, and must not be scaled up.
    each = min(max((seconds - half) / (count - count // 2), seconds / count / 2), seconds / count)
    return seconds + each * (job.n_resamples - count)
