"""Errors that are the user's to fix. The command line prints them without a traceback."""

import errno
import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

ACCEPT_LOSS = "To go on regardless, add --accept-loss, or set `accept_loss` in the deployment."
_MAKE_ROOM = "Run `paradise gc`, make room, or choose another --home. Running again goes on from what is finished."
_WAYS_OUT = {
    errno.ENOSPC: _MAKE_ROOM,
    errno.EDQUOT: _MAKE_ROOM,
    errno.EROFS: "Choose a place that can be written, as with --home.",
    errno.EACCES: "Change its permissions, or choose another place.",
}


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


def explained(error: Exception) -> str:
    """The message for the user. The system's own errors get their file and a way out."""
    if not isinstance(error, OSError):
        return str(error)
    code = error.errno or next((code for code in _WAYS_OUT if os.strerror(code) in str(error)), 0)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. {_WAYS_OUT.get(code, '')}".strip()


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that gives the choice nearest to a misspelt name, or else all of them."""
    names = sorted(choices)
    if nearest := get_close_matches(wrong.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names) or 'nothing'}."
