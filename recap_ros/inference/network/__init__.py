"""The encoder and the finder as torch modules."""
