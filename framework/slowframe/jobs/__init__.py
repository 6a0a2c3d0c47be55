"""One module for each task. Each has its `JOB`, which the command and the Python API both run."""

TASKS = ("interpolate", "template", "evaluate", "benchmark")
