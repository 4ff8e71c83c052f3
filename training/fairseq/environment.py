"""Finding and creating the conda environment in which fairseq runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from storage.errors import UserError

VARIABLE = "PARADISE_FAIRSEQ"
_DEFAULT = Path(sys.prefix) / "fairseq"
"""Within our own environment, so that every node which sees that sees this."""
_NEEDED = ("fairseq-0.12.3-*", "numba-*")


def location() -> Path:
    return Path(os.environ.get(VARIABLE) or _DEFAULT).expanduser().resolve()


def is_installed() -> bool:
    return all(any((location() / "conda-meta").glob(package)) for package in _NEEDED)


def program(name: str) -> Path:
    if not is_installed():
        raise UserError(
            f"The fairseq engine needs an environment of its own, and {location()} does not hold it. "
            "Create it with `paradise install fairseq`."
        )
    return location() / "bin" / name


def variables() -> dict[str, str]:
    """This process's, without those that would show fairseq's Python our packages."""
    kept = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    return {**kept, "PYTHONNOUSERSITE": "1"}


def install() -> Path:
    folder = location()
    if is_installed():
        return folder
    if not (tool := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)):
        raise UserError("This needs micromamba, mamba or conda on the PATH. See https://mamba.readthedocs.io.")
    if folder == _DEFAULT.resolve() and (folder / "conda-meta").is_dir():
        shutil.rmtree(folder)  # what an interrupted attempt left
    elif folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty, and does not hold fairseq 0.12.3. Set {VARIABLE} to a new folder.")
    description = Path(__file__).with_name("environment.yml")
    command = [tool, "env", "create", "--yes", "--prefix", str(folder), "--file", str(description)]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode or not is_installed():
        raise UserError(f"{Path(tool).name} could not create {folder}. Its messages are above.")
    return folder
