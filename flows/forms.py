"""What the deployed flows do alike with their parameters."""

import os
from collections.abc import Callable
from pathlib import Path

from prefect.runtime import flow_run

from storage.errors import UserError


def run_name(purpose: str) -> Callable[[], str]:
    def name() -> str:
        if flow_run.parameters.get("job"):  # its parent has named it
            return str(flow_run.name)
        return f"{Path(flow_run.parameters['recipe']).stem or 'no recipe'}: {purpose}"

    return name


def lasting(home: str) -> str:
    """A worker runs each flow in a folder that it deletes afterwards."""
    given = home or os.environ.get("PARADISE_HOME")
    if given and not Path(given).expanduser().is_absolute():
        raise UserError(
            f"The workspace '{given}' would vanish with the worker's temporary folder. Give an absolute path."
        )
    return home
