"""The error that the command line shows as one line, without a traceback."""


class TichujaxError(ValueError):
    """Input that cannot be used, or a run that cannot go on. The message names the cause."""


def printable(text: object) -> str:
    """Users' text with its control characters escaped, so that a terminal only shows it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
