from benchmarks.jobs import designs, independent, statistics


def all_jobs():
    return independent.jobs() + designs.jobs() + statistics.jobs()
