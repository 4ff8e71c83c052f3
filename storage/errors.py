"""Errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

ACCEPT_LOSS = "To go on regardless, add --accept-loss, or set `accept_loss` in the deployment."


class UserError(Exception):
    """Its message names the file, the cause and the way out."""


class NotFoundError(UserError):
    """A server or mirror does not have the file."""


class DamagedFileError(UserError):
    """A file that cannot be unpacked. If it was downloaded, the copy is worth fetching again."""

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message, path)
        self.path = path

    def __str__(self) -> str:
        return str(self.args[0])


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that gives the choice nearest to a misspelt name, or else all of them."""
    names = sorted(choices)
    if nearest := get_close_matches(wrong.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names) or 'nothing'}."
