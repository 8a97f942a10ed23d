from benchmarks.jobs import designs, independent, inference, statistics


def all_jobs():
    return independent.jobs() + designs.jobs() + statistics.jobs() + inference.jobs()
