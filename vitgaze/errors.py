"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause; commands print it bare."""
