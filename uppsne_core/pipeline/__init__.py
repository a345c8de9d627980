"""The job as stages over a run folder. Each stage can run in a process of its own."""
