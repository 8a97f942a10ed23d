from benchmarks.jobs import independent


def all_jobs():
    return independent.jobs()
