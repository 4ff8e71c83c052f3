"""The commands that install fairseq, and move data and models to and from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from typer import Argument, Option

from flows.options import Home, Json, emit
from storage.errors import UserError

app = typer.Typer()


class Tool(StrEnum):
    FAIRSEQ = "fairseq"


Fairseq = Annotated[Tool, Argument(metavar="fairseq")]
NewFolder = Annotated[Path, Argument(metavar="DIR", help="A new or empty folder to write.")]


@app.command()
def install(tool: Fairseq) -> None:
    """Create fairseq's own environment from conda-forge, in PARADISE_FAIRSEQ or else inside this one."""
    from training.fairseq import environment

    print(f"fairseq's programs are in {environment.install() / 'bin'}")


@app.command()
def export(
    tool: Fairseq,
    what: Annotated[str, Argument(metavar="WHAT", help="A model folder, a snapshot's id, or a prepared recipe.")],
    folder: NewFolder,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Write a snapshot as fairseq's data files, or a model as its checkpoint."""
    with _filled(folder) as aside:
        if (Path(what) / "config.json").is_file():
            from training.fairseq.conversion import export_model

            result = export_model(Path(what), aside)
        elif "/" in what and not what.endswith((".yaml", ".yml", ".json")):
            raise UserError(f"{what} is not a model folder. Give one of the paths that `paradise run` lists.")
        else:
            from flows.snapshots import snapshot_id
            from storage.snapshots import load_snapshot
            from storage.workspace import Workspace
            from training.fairseq.datasets import export_snapshot

            workspace = Workspace.at(home)
            result = export_snapshot(load_snapshot(workspace, snapshot_id(workspace, what)), aside)
    emit({"path": str(folder.resolve()), **result}, as_json, _print)


@app.command("import")
def import_checkpoint(
    tool: Fairseq,
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT", help="An mBART's .pt file.")],
    folder: NewFolder,
    dictionary: Annotated[Path | None, Option(metavar="FILE", help="By default the dict.txt beside it.")] = None,
    sentencepiece: Annotated[Path | None, Option(metavar="FILE", help="By default the .model beside that.")] = None,
    langs: Annotated[str, Option(metavar="A,B", help="fairseq's --langs. By default the checkpoint's.")] = "",
    as_json: Json = False,
) -> None:
    """Turn a fairseq checkpoint into a model folder. Nothing in the file is run."""
    from training.fairseq.conversion import import_model

    with _filled(folder) as aside:
        result = import_model(checkpoint, aside, dictionary, sentencepiece, langs.replace(",", " ").split())
    emit({"path": str(folder.resolve()), **result}, as_json, _print)


@contextmanager
def _filled(folder: Path) -> Iterator[Path]:
    """The files appear when all are whole. The folder itself stays, since it may be a mount or the working one."""
    if (existed := folder.exists()) and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} is already there. Name a new or empty folder.")
    (folder := folder.resolve()).parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", f".{folder.name}.", folder if existed else folder.parent) as scratch:
        (aside := Path(scratch) / "new").mkdir()
        yield aside
        for path in list(aside.iterdir()) if existed else [aside]:
            path.rename(folder / path.name if existed else folder)


def _print(result: dict[str, Any]) -> None:
    for name, lines in result.get("lines", {}).items():
        print(f"{name}: {lines:,} lines")
    print(f"Languages: {','.join(result['languages'])}")
    if "options" in result:
        print(f"Its shape, for fairseq-train: {' '.join(result['options'])}")
    print(f"Written to {result['path']}")
