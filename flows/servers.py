"""What the embedded server and that of `paradise serve` share: where the database lies, and how to reach them."""

import os
import secrets
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import FileLock

from storage.errors import UserError
from storage.manifests import written_aside

NETWORK_FILE_SYSTEMS = ("nfs", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb", "panfs", "wekafs", "afs", "fuse.")


@dataclass(frozen=True)
class Server:
    url: str
    login: str

    @property
    def environment(self) -> dict[str, str]:
        return {"PREFECT_API_URL": self.url, "PREFECT_API_AUTH_STRING": self.login}


def server_file(home: Path) -> Path:
    """For a shell to `source`. Only its owner can read it."""
    return home / "paradise-server.env"


def serving_lock(home: Path) -> FileLock:
    return FileLock(home / f"paradise-serve-{os.uname().nodename}.lock")


def claim_server(home: Path, url: str) -> Server:
    """The password is made once, so that browsers and shells keep working after a restart."""
    earlier = _read_server(home)
    server = Server(url, earlier.login if earlier else f"paradise:{secrets.token_urlsafe()}")
    with written_aside(server_file(home)) as aside:
        aside.touch(0o600)
        aside.write_text("".join(f"export {name}={value}\n" for name, value in server.environment.items()))
    return server


def running_server(home: Path) -> Server | None:
    """A port that `paradise serve` has left may be another user's by now, so only its lock vouches for it."""
    if server := _read_server(home):
        try:
            with serving_lock(home).acquire(blocking=False):
                return None
        except TimeoutError:
            pass
    return server


def _read_server(home: Path) -> Server | None:
    lines = server_file(home).read_text().splitlines() if server_file(home).exists() else []
    values = [line.partition("=")[2] for line in lines]
    return Server(*values) if len(values) == 2 and all(values) else None


def local_database(home: Path) -> dict[str, str]:
    """Variables that move Prefect's SQLite file to this node's disk, if its home is on a network file system."""
    from prefect.settings import get_current_settings

    url = get_current_settings().server.database.connection_url
    mounts = [mount for mount in psutil.disk_partitions(all=True) if home.resolve().is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    is_default = url is None or url.get_secret_value().endswith(f"{home}/prefect.db")
    if not (is_default and nearest and nearest.fstype.startswith(NETWORK_FILE_SYSTEMS)):
        return {}
    (folder := Path(tempfile.gettempdir()) / f"paradise-prefect-{os.getuid()}").mkdir(0o700, exist_ok=True)
    if (found := folder.lstat()).st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise UserError(f"{folder} is not private to you. Set PREFECT_HOME to a folder on this node's own disk.")
    return {"PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{folder}/prefect.db"}


def bypass_proxy() -> None:
    """Clusters often set a proxy, which could not reach this machine's loopback."""
    before = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [before, "127.0.0.1"]))
