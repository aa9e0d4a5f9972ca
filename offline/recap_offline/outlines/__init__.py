"""Building active appearance models from shapes that are in correspondence."""
