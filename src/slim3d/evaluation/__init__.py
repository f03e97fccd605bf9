"""Running a model over a task, and scoring what it said."""
