"""Time every job, print a table and write the figures that the docs are made from."""

import argparse
import json
import re
import warnings
from pathlib import Path

import jax

from benchmarks import fresh, report
from benchmarks.jobs import all_jobs
from benchmarks.timing import measure


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", metavar="REGEX", help="time the matching jobs and write no file")
    parser.add_argument("--warm", action="store_true", help="skip first-call time and memory")
    parser.add_argument("--output", type=Path, help="default: benchmarks/results/PLATFORM.json")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    figures = {"machine": report.machine(), "rows": []}
    whole = not options.only and not options.warm
    output = options.output or (whole and report.RESULTS / f"{jax.default_backend()}.json")
    print(report.describe(figures["machine"]), "", *report.HEADER, sep="\n")
    for number, job in enumerate(all_jobs()):
        if re.search(options.only or "", job.name):
            row = measure(job) | (fresh.measure(number) if job.fresh and not options.warm else {})
            figures["rows"].append(row)
            print(report.line(row), flush=True)
            if output:
                output.write_text(json.dumps(figures, indent=1) + "\n")
    if whole and not options.output:
        report.update_docs()


main()
