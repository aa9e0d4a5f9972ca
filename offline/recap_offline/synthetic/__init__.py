"""Shape generators and the renderer."""
