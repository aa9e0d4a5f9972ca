"""ReCAP as torch modules."""
