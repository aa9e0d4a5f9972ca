"""The error that is shown to a user as it stands."""


class RecapError(Exception):
    """A fault in the user's input or install. Its message is one line that names the cause."""
