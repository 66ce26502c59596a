"""The one exception that avsal raises for bad input, and the logger that carries its notices."""

import logging

notices = logging.getLogger("avsal")


class AvsalError(Exception):
    """Bad input or an impossible request. The message is one line: the file, the cause and the remedy."""
