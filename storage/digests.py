"""Content digests of files and of JSON values."""

import hashlib
import json
from pathlib import Path
from typing import Any

import xxhash


def digest_value(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
