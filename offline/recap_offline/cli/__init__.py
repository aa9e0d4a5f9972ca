"""The `recap` command, one file per verb."""
