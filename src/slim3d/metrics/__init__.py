"""From answers to scores. Nothing here knows of models, and only METEOR needs Java."""
