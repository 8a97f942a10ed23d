"""First-call time and peak memory, which only a new process can show."""

import json
import resource
import subprocess
import sys

import jax

from benchmarks.jobs import all_jobs
from benchmarks.timing import once


def measure(number):
    command = [sys.executable, "-W", "ignore", "-m", __name__, str(number)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def peak_megabytes():
    if (memory := jax.devices()[0].memory_stats()) is not None:
        return memory["peak_bytes_in_use"] / 1e6
    if sys.platform == "linux":  # There, getrusage starts from the parent's peak.
        with open("/proc/self/status") as status:
            return next(int(s.split()[1]) for s in status if s.startswith("VmHWM")) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    job = all_jobs()[int(sys.argv[1])]
    call, _ = job.build(job.n)
    before = peak_megabytes()
    seconds = once(call, job.n_resamples)
    print(json.dumps({"first_seconds": seconds, "megabytes": peak_megabytes() - before}))
