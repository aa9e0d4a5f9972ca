"""Readers for photos and their labels."""
