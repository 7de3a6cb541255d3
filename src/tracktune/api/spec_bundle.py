"""Writes a spec, with all that it refers to but the data, into a folder that can be sent to a cluster."""

from pathlib import Path

from tracktune.api.job_order import SPEC_FILE
from tracktune.api.options import DataOptions
from tracktune.core.files import write_text
from tracktune.datasets.class_names import read_class_names
from tracktune.datasets.data import paths_among
from tracktune.pipeline.documents import to_yaml
from tracktune.spec.entries import Entry, check_entries
from tracktune.spec.schema import Spec, TrackerSpec, load_spec


def bundle_spec(path: Path, labels: tuple[str, ...], dataset: DataOptions, folder: Path) -> str:
    """Check the spec as far as that goes without the data, and write it to `folder`. Returns the search's name."""
    spec = load_spec(path).with_data(dataset)
    spec.dataset.data()  # refuses a spec that names no data
    spec = _with_class_names_inline(spec)
    entries = check_entries(spec, path, labels)
    trackers = tuple(_bundle_entry(entry, folder, f"plugin{number}") for number, entry in enumerate(entries))
    write_text(folder / SPEC_FILE, to_yaml(spec.model_copy(update={"trackers": trackers}).written()))
    return spec.name


def _with_class_names_inline(spec: Spec) -> Spec:
    """A file of names lies beside the spec or the model, not in the data that the cluster sees."""
    path = paths_among(spec.dataset.model_dump()).get("class_names")
    return spec.with_data({"class_names": read_class_names(path)}) if path else spec


def _bundle_entry(entry: Entry, folder: Path, plugin_folder: str) -> TrackerSpec:
    """Copy its plug-in, if it has one, and write its references inline."""
    name = entry.tracker.copy_to(folder / plugin_folder).removeprefix(f"{folder}/")
    references = tuple(
        {"tracker": name, "params": dict(reference.params), "published": reference.published.model_dump()}
        for reference in entry.references
    )
    space = None if entry.spec.space is None else entry.space.with_absolute_paths()
    return entry.spec.model_copy(update={"tracker": name, "references": references, "space": space})
