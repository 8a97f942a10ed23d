from benchmarks.jobs import designs, independent, inference, large, statistics


def all_jobs():
    return independent.jobs() + designs.jobs() + statistics.jobs() + inference.jobs() + large.jobs()
