"""The shared image encoder, the finder, model files and network execution."""
