"""`python -m benchmarks.pages` rewrites the docs' tables and chart from benchmarks/results."""

import itertools
import json
from pathlib import Path

from matplotlib import pyplot

from benchmarks.jobs.common import LARGE, SMALL
from benchmarks.report import DOCS, describe, duration, rewrite, speed_up, table

GRID = ["mean", "variance", "ratio", "correlation", "median"]
HEADLINE = {
    "mean": "Mean, BCa",
    "correlation": "Correlation, BCa",
    "median": "Median",
    "function: std ÷ mean": "Your JAX function (std ÷ mean), BCa",
    "circular blocks: mean": "Mean under circular blocks",
    "permutation: means": "Permutation test of two means",
}


def load(name):
    return json.loads((Path(__file__).parent / "results" / f"{name}.json").read_text())


def size(row):
    return row["n"], row["n_resamples"]


def cell(row, marks_misses=True):
    if row is None:
        return ""
    ratio = speed_up(row)
    shown = f"{ratio:,.{2 if ratio < 0.1 else int(ratio < 20)}f}×"
    missed = marks_misses and ratio < (row["target"] or 0)
    return f"{duration(row['seconds'])}, {f'**{shown}**' if missed else shown}"


def find(rows, job, way, at):
    return next((r for r in rows if (r["job"], r["way"], size(r)) == (job, way, at)), None)


def grid(rows):
    lines = []
    for mean in (row for row in rows if row["job"] == "mean"):
        cells = [cell(find(rows, job, mean["way"], size(mean))) for job in GRID]
        scipy, numba = mean["peers"]["SciPy"] / mean["seconds"], mean["seconds"] / mean["reference"]
        sizes = (f"{number:,}" for number in size(mean))
        lines.append([mean["way"] or "NumPy", *sizes, *cells, f"{scipy:,.1f}×", f"{numba:.2f}"])
    heading = ["Data", "n", "B", *map(str.title, GRID), "Mean over SciPy", "Mean ÷ Numba"]
    return table(heading, lines)


def by_job(rows):
    """A line for each job and way, with the worst first."""
    groups = {}
    for row in sorted(rows, key=speed_up):
        groups.setdefault((row["job"], row["way"]), []).append(row)
    lines = []
    for name, own in groups.items():
        own.sort(key=size)
        times = "<br>".join(f"{r['n']:,} × {r['n_resamples']:,}: {cell(r)}" for r in own)
        peers = dict.fromkeys(min(row["peers"], key=row["peers"].get) for row in own)
        targets = dict.fromkeys(f"{row['target']:,g}×" for row in own if row["target"])
        fresh = next((first_call(row) for row in own if "first_seconds" in row), "")
        lines.append(
            [", ".join(filter(None, name)), "; ".join(peers), times, ", ".join(targets), fresh]
        )
    return table(["Job", "Fastest peer", "n × B: time, speed-up", "Target", "First call"], lines, 2)


def first_call(row):
    return f"{duration(row['first_seconds'])}, {row['megabytes']:,.0f} MB"


def first_calls(rows):
    fresh = [row for row in rows if row["job"] in GRID and "first_seconds" in row]
    lines = [
        [", ".join(filter(None, [r["job"], r["way"]])), f"{r['n']:,}", first_call(r)] for r in fresh
    ]
    return table(["Job", "n", "First call"], lines)


def elsewhere():
    runs = {"One core": load("one-core")["rows"], "jax 0.11": load("jax-0.11")["rows"]}
    lines = [
        [
            r["job"],
            f"{r['n']:,}",
            *(cell(find(rows, r["job"], "", size(r)), False) for rows in runs.values()),
        ]
        for r in runs["One core"]
        if not r["way"] and size(r) in (SMALL, LARGE)
    ]
    return [
        *table(["Job", "n", *runs], lines),
        "",
        f"The last column: {describe(load('jax-0.11')['machine'])}",
    ]


def headline(rows):
    lines = []
    for job, name in HEADLINE.items():
        large = next(r for r in rows if (r["job"], r["way"], r["n"]) == (job, "", LARGE[0]))
        lines.append([name, cell(find(rows, job, "", SMALL), False), cell(large, False)])
    return table(["Job", "n = 1,000, B = 10,000", "n = 100,000, B = 2,000"], lines)


def chart(rows):
    rows = [row for row in rows if row["n"] * row["n_resamples"] >= 10**5 and not row["way"]]
    rows.sort(key=lambda row: row["job"])
    ratios = {
        job: list(map(speed_up, own)) for job, own in itertools.groupby(rows, lambda r: r["job"])
    }
    jobs = sorted(ratios, key=lambda job: sorted(ratios[job])[len(ratios[job]) // 2])
    figure, ax = pyplot.subplots(figsize=(8.5, 0.19 * len(jobs) + 1), layout="constrained")
    for place, job in enumerate(jobs):
        shown = [min(ratio, 1000) for ratio in ratios[job]]
        ax.plot(shown, [place] * len(shown), "o-", color="#3274a1", markersize=4, linewidth=0.6)
    for ratio, color in ((1, "#c44e52"), (4, "#222222")):
        ax.axvline(ratio, color=color, linewidth=0.8, zorder=0)
    ax.set(
        xscale="log",
        ylim=(-1, len(jobs)),
        xlabel="speed-up over the fastest peer; a dot for each size",
    )
    ax.set_xticks(
        [0.5, 1, 2, 4, 10, 100, 1000], ["0.5×", "1×", "2×", "4×", "10×", "100×", "≥ 1,000×"]
    )
    ax.set_yticks(range(len(jobs)), jobs, fontsize=8)
    ax.tick_params(labeltop=True)
    ax.grid(axis="y", linewidth=0.3, color="#dddddd")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png", dpi=100)


if __name__ == "__main__":
    figures = load("cpu")
    rows = figures["rows"]
    rewrite("speed.md", "machine", [describe(figures["machine"])])
    rewrite("speed.md", "grid", grid(rows))
    rewrite("speed.md", "first", first_calls(rows))
    rewrite("speed.md", "jobs", by_job(row for row in rows if row["job"] not in GRID))
    rewrite("speed.md", "elsewhere", elsewhere())
    rewrite("../README.md", "headline", headline(rows))
    chart(rows)
