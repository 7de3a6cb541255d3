"""From data to the best config: demo, init, search, report and export."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import tracktune
from tracktune.cli import options
from tracktune.cli.options import Choice, data_of, with_data_options
from tracktune.cli.printing import note, only_our_output, say, say_json

app = typer.Typer()


@app.command()
def demo(store: options.Store = None, seed: Annotated[int, Option(min=0)] = 0) -> None:
    """The whole pipeline on a generated scene."""
    note("Generating a street with two simulated detectors. None of it is real footage.")
    from tracktune.cli.searching import command, say_summary, watched_search
    from tracktune.core.cache import store_folder

    spec = tracktune.write_demo(store_folder(store) / "demo", seed)
    result = watched_search(spec, store=store)
    say_summary(result)
    exported = tracktune.export(
        result.record.name, spec.with_name("best.yaml"), detector=result.best[0].detector, store=store
    )
    say(f"Config: {exported.path} ({exported.winner.label} on {exported.winner.detector})")
    say(f"\nThese figures are from a generated scene. To browse the runs: {command(store, 'dashboard')}")


@app.command()
@with_data_options
def init(
    data: options.DataFolder,
    choice: Choice,
    output: Annotated[Path, Option("--output", "-o", metavar="SPEC")] = Path("search.yaml"),
    tracker: Annotated[str, Option(help="iou, viou, tpm, motion, package.module:Name or file.py:Name.")] = "iou",
    force: Annotated[bool, Option("--force", help="Replace the spec if it exists.")] = False,
    store: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Describe the data, and write a commented spec that fits it."""
    from tracktune.cli.searching import command

    with only_our_output():
        starter = tracktune.init_spec(data_of(data, choice), output, tracker=tracker, overwrite=force)
    say("\n".join(starter.findings))
    say(f"\nWrote {starter.path}. Next: {command(store, 'search', str(starter.path))}")


@app.command()
@with_data_options
def search(
    spec: options.SpecFile,
    choice: Choice,
    data: options.DataOverride = None,
    labels: options.Labels = None,
    skip_missing: options.SkipMissing = False,
    workers: Annotated[
        int | None,
        Option(min=0, help="Ray workers; 0 uses no Ray. [default: all cores, once the search is long enough]"),
    ] = None,
    ray_address: Annotated[str | None, Option(help="A running cluster: HOST:PORT or auto.")] = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Run a search, or resume it."""
    from tracktune.cli.searching import command, say_failures, say_summary, watched_search

    how = {"skip_missing": skip_missing, "store": store, "workers": workers, "ray_address": ray_address}
    result = watched_search(spec, None, labels=tuple(labels or ()), path=data, **how, **choice)
    say_failures(result)
    if as_json:
        say_json(result.as_json())
        return
    say_summary(result)
    detector = ["--detector", result.best[0].detector] * (len({each.detector for each in result.best}) > 1)
    say(f"Export: {command(store, 'export', result.record.name, *detector, '-o', 'best.yaml')}")
    say(f"Browse: {command(store, 'dashboard')}")


@app.command()
def report(
    name: options.Name,
    format: Annotated[str, Option(help="text, markdown, csv or latex.")] = "text",
    html: Annotated[Path | None, Option(metavar="FILE", help="Write the report with its charts to this file.")] = None,
    objective: options.Objective = None,
    detector: options.Detector = None,
    label: options.Label = None,
    store: options.Store = None,
) -> None:
    """The best settings: a row for each tracker, detector and objective."""
    from tracktune.core.files import write_text

    with only_our_output():
        text = tracktune.report(
            name, "html" if html else format, objective=objective, detector=detector, label=label, store=store
        )
    if html:
        write_text(html, text)
        say(f"Wrote {html}.")
    else:
        print(text, end="")


@app.command()
def export(
    name: options.Name,
    output: Annotated[Path, Option("--output", "-o", metavar="CONFIG")],
    detector: options.Detector = None,
    label: options.Label = None,
    objective: options.Objective = None,
    register: Annotated[str | None, Option(metavar="NAME", help="Also add it to MLflow's model registry.")] = None,
    store: options.Store = None,
) -> None:
    """Write the best config, checked against motmetrics."""
    with only_our_output():
        done = tracktune.export(
            name, output, detector=detector, label=label, objective=objective, register=register, store=store
        )
    winner, check = done.winner, done.motmetrics
    say(f"Wrote {done.path}: {winner.label} on {winner.detector}, {winner.objective} {winner.value:.2f}.")
    detail = check.get("reason") or ", ".join(f"{name} {check[name]:.2f}" for name in check["tolerance"])
    say(f"motmetrics check: {check['status']} ({detail.rstrip('.')}).")
    for warning in winner.warnings:
        note(f"Warning: {warning}")
    if done.model_uri:
        say(f"Registered as {done.model_uri}.")
