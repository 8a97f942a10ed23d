"""Figures as Markdown and JSON."""

import importlib.metadata
import json
import platform
import re
from pathlib import Path

import jax

from jboot.engine.threads import cores

DOCS = Path(__file__).parents[1] / "docs"
HEADER = [
    "| Job | n | B | jboot | Fastest peer | Its time | Speed-up | Target | First call | Memory "
    "| ÷ Numba |",
    "|---|--:|--:|--:|---|--:|--:|--:|--:|--:|--:|",
]
_PACKAGES = "jax numpy scipy foostrap bunker-stats-rs tsbootstrap arch torch cupy-cuda13x"


def machine():
    installed = {
        d.name.lower().replace("_", "-"): d.version for d in importlib.metadata.distributions()
    }
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    device = jax.devices()[0]
    return {
        "accelerator": None if device.platform == "cpu" else device.device_kind,
        "processor": model[1] if model else platform.processor(),
        "cores": cores(),
        "versions": {"Python": platform.python_version()}
        | {name: installed[name] for name in _PACKAGES.split() if name in installed},
    }


def describe(machine):
    accelerator = f"{machine['accelerator']}; " if machine["accelerator"] else ""
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return f"{accelerator}{machine['cores']} cores of {machine['processor']}; {versions}."


def line(row):
    cells = [
        ", ".join(filter(None, [row["job"], row["way"]])),
        f"{row['n']:,}",
        f"{row['n_resamples']:,}",
        duration(row["seconds"]),
    ]
    if row["peers"]:
        peer, seconds = min(row["peers"].items(), key=lambda item: item[1])
        ratio, target = seconds / row["seconds"], row["target"]
        goal = f"{target:,g}×" + " **missed**" * (ratio < target) if target else ""
        cells += [peer, duration(seconds), f"{ratio:,.{int(ratio < 20)}f}×", goal]
    else:
        cells += [""] * 4
    if "first_seconds" in row:
        cells += [duration(row["first_seconds"]), f"{row['megabytes']:,.0f} MB"]
    cells += [""] * (10 - len(cells))
    cells += [f"{row['seconds'] / row['reference']:.2f}" if row["reference"] else ""]
    return "| " + " | ".join(cells) + " |"


def speed_up(row):
    return min(row["peers"].values(), default=float("nan")) / row["seconds"]


def worst_first(figures):
    rows = sorted(figures["rows"], key=speed_up)
    return [describe(figures["machine"]), "", *HEADER, *map(line, rows)]


def as_json(figures):
    rows = ",\n".join(json.dumps(row, ensure_ascii=False) for row in figures["rows"])
    return f'{{"machine": {json.dumps(figures["machine"])}, "rows": [\n{rows}\n]}}\n'


def rewrite(page, name, lines):
    """Replace what stands between a pair of markers in the docs."""
    path, start, end = DOCS / page, f"<!-- {name} -->", f"<!-- end {name} -->"
    before, after = path.read_text().partition(start)[0], path.read_text().partition(end)[2]
    path.write_text(before + "\n".join([start, *lines, end]) + after)


def table(heading, rows, left=1):
    aligns = ["---"] * left + ["--:"] * (len(heading) - left)
    return ["| " + " | ".join(map(str, cells)) + " |" for cells in [heading, aligns, *rows]]


def duration(seconds):
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
