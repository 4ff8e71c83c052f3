"""The commands that look after a server and a workspace."""

import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from flows.options import Home, Json, RecipeName, emit

app = typer.Typer()
snapshots = typer.Typer(rich_markup_mode=None)
app.add_typer(snapshots, name="snapshots")

Refresh = Annotated[str | None, Option(metavar="RECIPE", help="The recipe that the schedule refreshes.")]
Cron = Annotated[str | None, Option(metavar="CRON", help="When, in UTC. At first '0 3 * * *'.")]
Train = Annotated[
    bool | None, Option("--train-on-change/--no-train-on-change", help="Train when a refresh changes it.")
]
CpuPool = Annotated[str | None, Option(metavar="NAME", help="The work pool for data work. At first `cpu`.")]
GpuPool = Annotated[str | None, Option(metavar="NAME", help="The one for training and evaluation. At first `gpu`.")]


@app.command()
def serve(
    port: Annotated[int, Option(min=1, max=65535, help="On 127.0.0.1.")] = 4200,
    refresh: Refresh = None,
    cron: Cron = None,
    train: Train = None,
    home: Home = None,
) -> None:
    """Run Prefect's server and UI, both pools' workers and the deployments, until Ctrl-C."""
    from flows.deploying import Choices
    from flows.serving import serve

    serve(port, Choices.checked(refresh, cron, train, home))


@app.command()
def deploy(
    cpu_pool: CpuPool = None,
    gpu_pool: GpuPool = None,
    refresh: Refresh = None,
    cron: Cron = None,
    train: Train = None,
    home: Annotated[str | None, Option(metavar="DIR", help="The workspace. By default each worker's own.")] = None,
) -> None:
    """Register the deployments and automations on the server that PREFECT_API_URL names."""
    from flows.deploying import Choices, deploy

    for line in deploy(Choices.checked(refresh, cron, train, home), {"cpu": cpu_pool, "gpu": gpu_pool}):
        print(line)


@snapshots.callback(invoke_without_command=True)
def all_snapshots(context: typer.Context, home: Home = None, as_json: Json = False) -> None:
    """List, compare and roll back snapshots."""
    context.obj = home
    if context.invoked_subcommand is None:
        list_snapshots(context, None, home, as_json)


@snapshots.command("list")
def list_snapshots(
    context: typer.Context,
    recipe: Annotated[str | None, Argument(metavar="[RECIPE]")] = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Those of one recipe, or of all."""
    from flows.snapshots import listing, print_listing

    emit(listing(_workspace(home or context.obj), recipe), as_json, print_listing)


@snapshots.command()
def compare(context: typer.Context, old: str, new: str, home: Home = None, as_json: Json = False) -> None:
    """The sources' rows and tokens in two snapshots."""
    from flows.snapshots import difference, print_difference

    emit(difference(_workspace(home or context.obj), old, new), as_json, print_difference)


@snapshots.command()
def rollback(
    context: typer.Context,
    recipe: RecipeName,
    snapshot: Annotated[str | None, Argument(metavar="[ID]")] = None,
    home: Home = None,
) -> None:
    """Make a snapshot current, by default the one before, and hold it there."""
    from flows.snapshots import recipe_name
    from storage.snapshots import roll_back

    name = recipe_name(workspace := _workspace(home or context.obj), recipe)
    print(f"{name} is held at {roll_back(workspace, name, snapshot)} until `paradise snapshots release {name}`.")


@snapshots.command()
def release(context: typer.Context, recipe: RecipeName, home: Home = None) -> None:
    """End a rollback: the newest snapshot becomes current."""
    from flows.snapshots import recipe_name
    from storage.snapshots import release

    name = recipe_name(workspace := _workspace(home or context.obj), recipe)
    print(f"{name} is at {release(workspace, name)}, and follows refreshes again.")


@app.command()
def verify(
    what: Annotated[
        str | None, Argument(metavar="[WHAT]", help="A snapshot's id, a recipe or a model's folder.")
    ] = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Check a snapshot, or else the whole workspace, against its checksums."""
    from flows import verifying
    from storage.workspace import Workspace

    emit(result := verifying.verify(Workspace.at(home), what), as_json, verifying.print_verification)
    raise typer.Exit(bool(result["damaged"]))


@app.command()
def gc(
    keep: Annotated[int, Option(min=1, help="How many of each recipe's newest snapshots stay.")] = 3,
    yes: Annotated[bool, Option("--yes", help="Delete without asking.")] = False,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Show what no kept snapshot, model or running job needs, and then delete it if you agree."""
    from flows.gc import collect

    def agrees() -> bool:
        return yes or (sys.stdin.isatty() and not as_json and typer.confirm("Delete it?"))

    result = collect(_workspace(home), keep, agrees, quiet=as_json)
    emit(result, as_json, lambda _: None)


def _workspace(home: str | None) -> Any:
    from storage.errors import UserError
    from storage.workspace import Workspace

    if not ((workspace := Workspace.at(home)).home / "outputs").is_dir():
        raise UserError(f"{workspace.home} is not a workspace yet. Give --home, or run `paradise prepare`.")
    return workspace
