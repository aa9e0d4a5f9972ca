"""The people heads as torch modules."""
