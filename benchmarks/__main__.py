"""Time every job beside its peers, and list them with the worst speed-up first."""

import argparse
import os
import re
import sys
import warnings
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the main jobs, warm: two minutes")
    parser.add_argument("--only", metavar="REGEX", default="", help="the jobs whose titles match")
    parser.add_argument("--warm", action="store_true", help="skip first-call time and memory")
    parser.add_argument("--cores", type=int, help="use only this many, peers included (Linux)")
    parser.add_argument("--output", type=Path, help="write the figures to this JSON file")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])

    # Libraries count the cores when they are imported.
    from benchmarks import fresh, report
    from benchmarks.jobs import all_jobs
    from benchmarks.timing import measure

    figures = {"machine": report.machine(), "rows": []}
    for number, job in enumerate(all_jobs()):
        if re.search(options.only, job.title) and (job.quick or not options.quick):
            row = measure(job)
            if job.fresh and not (options.warm or options.quick):
                row |= fresh.measure(number)
            figures["rows"].append(row)
            print(report.line(row), file=sys.stderr, flush=True)
            if options.output:
                options.output.write_text(report.as_json(figures))
    print(*report.worst_first(figures), sep="\n")


main()
