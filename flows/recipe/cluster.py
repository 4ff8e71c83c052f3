"""The keys that send work to other machines. Changing them recomputes nothing."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from storage.settings import Bytes, Settings

Word = Annotated[str, Field(pattern=r"^[\w.,:+-]+$")]


class Slurm(Settings):
    """What is left out is the cluster's own default. GPUs and nodes come from `training`."""

    partition: Word | None = None
    """As for sbatch."""
    account: Word | None = None
    """As for sbatch."""
    hours: PositiveFloat = 24
    """Of one allocation. A job that reaches them checkpoints and is requeued."""
    cpus: PositiveInt | None = None
    """On each node."""
    memory: Bytes | None = None
    """On each node."""
    options: dict[Word, bool | int | Annotated[str, Field(pattern=r"^[^\n\r]*$")]] = {}
    """Further options of sbatch, as in `{constraint: h100}`."""


class Cluster(Settings):
    dask: Annotated[str, Field(pattern=r"^(tcp|tls)://[\w.-]+:\d+$")] | None = None
    """The address of a scheduler, which then runs the data stages."""
    slurm: Slurm | None = None
    """Runs the jobs."""
