from benchmarks.jobs import designs, independent, inference, large, models, statistics


def all_jobs():
    modules = independent, designs, statistics, inference, large, models
    return [job for module in modules for job in module.jobs()]
