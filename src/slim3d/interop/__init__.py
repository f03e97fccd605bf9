"""Other projects' annotations, checkpoints, predictions and submission files."""
