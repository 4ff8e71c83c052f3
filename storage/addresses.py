"""Remote addresses: how they are shown, where a mirror keeps them, and the credentials that go with them."""

import os
import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from storage.errors import UserError

HUGGING_FACE = "huggingface.co"


def is_url(address: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", address) is not None


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def is_pattern(url: str) -> bool:
    return "*" in file_name(url)


def without_login(url: str) -> str:
    """A colon that no port follows begins a password, even one with a / in it."""
    return re.sub(r"(?<=://)([^/]*|[^/:\[]*:(?!\d+(?:[/?]|$)).*)@", "", url, count=1)


def redact(url: str) -> str:
    """The address as it may be recorded: with no login, and no values in its query, where signed links hold keys."""
    base, _, query = without_login(url).partition("#")[0].partition("?")
    names = [part.partition("=")[0] + "=..." if "=" in part else "..." for part in query.split("&")]
    return f"{base}?{'&'.join(names)}" if query else base


def host(url: str) -> str:
    return urlsplit(without_login(url)).netloc


def file_name(address: str) -> str:
    """The last part of a path or URL, from which the format follows."""
    return PurePosixPath(unquote(urlsplit(without_login(address)).path) if is_url(address) else address).name


def mirror_path(url: str) -> str:
    """`host/path`, still percent-encoded."""
    parts = urlsplit(without_login(url))
    if ".." in unquote(f"{parts.netloc}{parts.path}").split("/"):
        raise UserError(f"{redact(url)} holds '..'. Give the address without it.")
    return parts.netloc + parts.path + (f"?{parts.query}" if parts.query else "")


def with_secrets(url: str) -> str:
    """The address with each `${NAME}` replaced by that environment variable."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise UserError(f"{redact(url)} needs the environment variable {match[1]}. Set it and run again.")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, url)


def credentials(url: str) -> dict[str, str]:
    """The headers that log in to this address. Only Hugging Face itself gets the user's token."""
    if not url.startswith(f"https://{HUGGING_FACE}/"):
        return {}
    from huggingface_hub import get_token

    token = get_token()
    return {"Authorization": f"Bearer {token}"} if token else {}
