"""`tracktune store`: lists and removes searches, and clears the caches."""

import time
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option, Typer

import tracktune
from tracktune.cli.options import Json, Store
from tracktune.cli.printing import command_text, say, say_json, say_table

app = Typer(name="store", no_args_is_help=True, help="The searches and caches on disk.")


@app.command("list")
def list_searches(store: Store = None, as_json: Json = False) -> None:
    """Every search in the store, and the room that it takes."""
    contents = tracktune.list_store(store)
    if as_json:
        say_json(asdict(contents) | {"folder": str(contents.folder)})
        return
    rows = [["Id", "Name", "State", "Finished", "Points", "Size"]]
    for search in contents.searches:
        finished = time.strftime("%Y-%m-%d %H:%M", time.localtime(search.finished)) if search.finished else "-"
        points = "-" if search.points is None else f"{search.points:,}"
        rows.append([search.id, search.name, search.state, finished, points, _size_text(search.size)])
    say_table(rows)
    say(f"\n{contents.folder} takes {_size_text(contents.size)}, and its caches {_size_text(contents.cache_size)}.")
    say(f"To clear those: {command_text('store', 'clean', store=store)}")


@app.command()
def remove(
    search: Annotated[str, Argument(metavar="SEARCH", help="Its name, or its id as `store list` shows it.")],
    all_of_name: Annotated[bool, Option("--all", help="Every search of that name.")] = False,
    store: Store = None,
) -> None:
    """Remove a search for good, with its runs in the store's own MLflow."""
    for removed in tracktune.remove_search(search, all_of_name=all_of_name, store=store):
        say(f"Removed {removed.id} ({_size_text(removed.size)}).")


@app.command()
def clean(
    user_cache: Annotated[bool, Option("--user-cache", help="Also the compiled code in your cache folder.")] = False,
    store: Store = None,
) -> None:
    """Clear the caches. Finished searches stay; an unfinished one starts again."""
    say(f"Freed {_size_text(tracktune.clean_store(store, user_cache_too=user_cache))}.")


def _size_text(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
