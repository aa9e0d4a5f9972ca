"""Articulated object poses and people's outlines from an ordinary camera."""
