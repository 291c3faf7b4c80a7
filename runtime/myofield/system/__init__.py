"""The process that we run in: cancelled jobs, safe writes to disk, and the console."""
