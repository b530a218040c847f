"""The one error that means "your input is wrong"; the command line exits 2 on it."""


class InputError(ValueError):
    """Bad input, with a message that names the place and the cause."""
