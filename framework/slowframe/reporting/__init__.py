"""From a job's result to result.json, the report, the terminal and the logger."""
