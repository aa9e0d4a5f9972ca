"""Workstation tools: training, evaluation and the command line."""
