"""Label files in, curves out."""
