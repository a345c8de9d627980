"""Commands that look at the database, or clean it."""

from typing import Annotated

from typer import Argument, Option, confirm

from uppsne_connectors.cli.context import DEFAULT_CONFIG, ConfigFile, Json, State, connect, store_of
from uppsne_connectors.cli.terminal import console, errors, print_json
from uppsne_connectors.config import Config
from uppsne_core.errors import InputError
from uppsne_core.pipeline.states import current


def init(
    config: ConfigFile = DEFAULT_CONFIG,
    label: Annotated[str | None, Option(help="The users' label, if the guess is wrong.")] = None,
) -> None:
    """Inspect the database, and write a commented config file."""
    from uppsne_connectors.neo4j.survey import draft_config

    if config.exists():
        raise InputError(f"{config} exists. Delete it, or name another file with --config.")
    with connect() as database:
        draft = draft_config(database, label)
    config.write_text(draft, encoding="utf-8")
    console.print(draft, soft_wrap=True)
    errors.print(f"Wrote {config}")


def remove(
    config: ConfigFile = DEFAULT_CONFIG,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Delete all that uppsne put in the database for this output."""
    from uppsne_connectors.neo4j.sink import Neo4jSink

    settings = Config.load(config)
    if not yes:
        confirm(
            f"Delete the vectors in {settings.graph.label}.{settings.output.property}, and their index?",
            abort=True,
            err=True,
        )
    store = settings.store()
    with connect() as database:
        sink = Neo4jSink(database, settings)
        holding, (cleared, others) = sink.holding(), sink.remove()
    if (head := current(store.history())) and head.place == holding.place and head.address in (None, holding.address):
        head.remove()
        store.save(head)
    if as_json:
        print_json({"cleared": cleared, "other_outputs": [other.id for other in others]})
        return
    console.print(f"Removed the vectors of {cleared:,} users. The state folder {store.root} is still there.")
    for other in others:
        console.print(f"Another output is still there: label = {other.label!r}, property = {other.property!r}.")


def forget(
    keys: Annotated[list[str], Argument(metavar="KEY…", help="The users' keys.")],
    config: ConfigFile = DEFAULT_CONFIG,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Erase users from the vectors in Neo4j and from every file in the state folder."""
    from uppsne_connectors.neo4j.names import spellings
    from uppsne_connectors.neo4j.sink import Neo4jSink
    from uppsne_core.pipeline import erasure
    from uppsne_core.pipeline.folders import Folders

    folders, present = Folders(store := store_of(config, state)), list[int | str]()
    if state and not store.run_folders():
        raise InputError(f"There is no run in {store.root}, so nothing was erased. Check --state.")
    with store.idle():
        found = erasure.forget(folders, keys)
        if not state:
            with connect() as database:
                sink = Neo4jSink(database, Config.load(config))
                present = sink.forget([key for typed in keys for key in spellings(typed)])
                if (head := current(store.history())) and head.restorable:
                    sink.forget_values(head.id, folders.trained(head.id).map)
    unknown, places = [key for key in keys if key not in found], f"{store.root}" + " and from Neo4j" * (not state)
    if as_json:
        print_json({"erased": sorted(found), "in_no_run": unknown, "still_in_graph": list(map(str, present))})
        return
    lines = [f"Erased {len(found):,} of {len(keys):,} users from {places}."]
    lines += [f"No trained run held {key!r}: check the key, unless it was erased before." for key in unknown]
    lines += [f"User {key!r} is still in the graph." for key in present]
    lines += [
        f"A user who is still in the {'input files' if state else 'graph'} will be embedded again by the next run.",
        "Files written elsewhere are untouched: exports, lists, reports, backups and a bucket's old versions.",
    ]
    console.print("\n".join(lines), soft_wrap=True)
