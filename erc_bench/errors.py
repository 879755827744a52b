"""The one error that users are meant to read."""


class UserError(Exception):
    """Something the user can fix. The message names the cause and the way out."""
