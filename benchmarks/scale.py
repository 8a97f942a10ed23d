"""Measure growth with size and the accuracy of little bootstraps, for docs/scale.md."""

import json
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np

import jboot
from benchmarks import report
from benchmarks.fresh import peak_megabytes
from benchmarks.jobs.large import streamed_mean
from jboot import stats

N, COLUMNS, GAMMAS = 20_000, 10, (0.6, 0.7, 0.8, 0.9)
MODELS = {"least squares": stats.ols, "logistic": stats.logistic}


def timed(call):
    call()
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def simulate(statistic, random):
    x = random.normal(size=(N, COLUMNS))
    if statistic is stats.ols:
        return x, x.sum(axis=1) + 10**0.5 * random.normal(size=N)
    return x, x.sum(axis=1) + random.logistic(size=N) > 0


def accuracy():
    """The coefficients are alike, so their estimates are pooled for the true width."""
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained", sharey=True)
    random, rows = np.random.default_rng(0), []
    for ax, (name, statistic) in zip(axes, MODELS.items(), strict=True):
        estimates = [statistic(*simulate(statistic, random)) for _ in range(2000)]
        truth = np.ptp(np.quantile(estimates, [0.025, 0.975]))
        samples = [simulate(statistic, random) for _ in range(5)]

        def error_and_time(method, samples=samples, statistic=statistic, truth=truth, **options):
            runs = [
                timed(
                    lambda key=key, data=data: method(data, statistic, key=key, **options).interval(
                        method="basic"
                    )
                )
                for key, data in enumerate(samples)
            ]
            errors = [abs((high - low) / truth - 1) for (low, high), _ in runs]
            return 100 * np.mean(errors), np.median([seconds for _, seconds in runs])

        little = jboot.little_bootstraps
        rows.append(
            [
                name,
                *("{:.1f}% in {:.2f} s".format(*error_and_time(little, gamma=g)) for g in GAMMAS),
            ]
        )
        for gamma in GAMMAS:
            points = [error_and_time(little, gamma=gamma, n_subsets=s) for s in (1, 3, 9, 27)]
            ax.plot(*np.transpose(points)[::-1], "o-", markersize=3, label=f"γ = {gamma}")
        points = [error_and_time(jboot.bootstrap, n_resamples=b) for b in (199, 599, 1799, 5399)]
        ax.plot(*np.transpose(points)[::-1], "s--", color="black", markersize=3, label="bootstrap")
        ax.set(xscale="log", xlabel="seconds", title=name, ylim=(0, 14))
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("error in the interval's width, %")
    axes[0].legend(frameon=False, fontsize="small")
    figure.savefig(report.DOCS / "little-bootstraps.png", dpi=110)
    return report.table(["Model", *(f"γ = {gamma}" for gamma in GAMMAS)], rows)


def one_size(method, size):
    """Seconds for a warm call, and the peak memory that it adds to the data's."""
    with tempfile.NamedTemporaryFile() as file:
        n, count = (1000, size) if method == "replicates" else (size, 999)
        x = np.random.default_rng(0).lognormal(size=min(n, 10**7))
        if method == "little" and n > len(x):
            for _ in range(n // len(x)):
                x.astype("float32").tofile(file)
            x = np.memmap(file.name, "float32", "r")
        calls = {
            "little": lambda: jboot.little_bootstraps(
                x, stats.mean, key=0, gamma=0.7, n_subsets=10
            ).interval(),
            "stream": lambda: streamed_mean(n)[0](count),
        }
        call = calls.get(
            method, lambda: jboot.bootstrap(x, stats.mean, key=0, n_resamples=count).interval()
        )
        before, start = peak_megabytes(), time.perf_counter()
        call()
        seconds = time.perf_counter() - start
        if seconds < 10:
            seconds = timed(call)[1]
        return seconds, None if isinstance(x, np.memmap) else peak_megabytes() - before


def growth():
    def cell(method, power):
        command = [sys.executable, "-m", "benchmarks.scale", method, str(10**power)]
        seconds, megabytes = json.loads(subprocess.check_output(command))
        return report.duration(seconds) + (f", {megabytes:,.0f} MB" if megabytes else "")

    series = {
        "`bootstrap`, by n": ("bootstrap", range(4, 8)),
        "`bootstrap` of 1,000 rows, by B": ("replicates", range(4, 8)),
        "`little_bootstraps`, by n": ("little", range(5, 10)),
        "`stream`, by n": ("stream", range(5, 9)),
    }
    rows = [
        [name, *(cell(method, power) if power in powers else "" for power in range(4, 10))]
        for name, (method, powers) in series.items()
    ]
    return report.table(["", *(f"10{power}" for power in "⁴⁵⁶⁷⁸⁹")], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) == 3:
        print(json.dumps(one_size(sys.argv[1], int(sys.argv[2]))))
    else:
        for table in sys.argv[1:] or ("accuracy", "growth"):
            report.rewrite("scale.md", table, globals()[table]())
