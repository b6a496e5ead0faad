"""The one error that users are meant to see."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the remedy."""
