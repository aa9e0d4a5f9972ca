"""Making and correcting labels with models."""
