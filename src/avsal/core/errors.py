"""The one exception that avsal raises for bad input."""


class AvsalError(Exception):
    """Bad input or an impossible request. The message is one line: the file, the cause and the remedy."""
