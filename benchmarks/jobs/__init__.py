from benchmarks.jobs import designs, functions, grid, inference, large, models, others, statistics


def all_jobs():
    modules = grid, functions, designs, statistics, inference, others, large, models
    return [job for module in modules for job in module.jobs()]
