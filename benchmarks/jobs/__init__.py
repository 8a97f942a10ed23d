from benchmarks.jobs import (
    designs,
    drop_in,
    functions,
    grid,
    inference,
    large,
    models,
    others,
    statistics,
)


def all_jobs():
    modules = grid, functions, designs, statistics, inference, others, drop_in, large, models
    return [job for module in modules for job in module.jobs()]
