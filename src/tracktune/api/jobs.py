"""`submit` and `jobs`."""

from pathlib import Path
from typing import Any

from tracktune.core.files import write_text
from tracktune.execution.ray.jobs import SPEC


def _pack(path: Path, labels: tuple[str, ...], dataset: dict[str, Any], folder: Path) -> str:
    """Check the spec, and write it with all that it refers to but the data. Returns the search's name."""
    from tracktune.pipeline.config import located
    from tracktune.pipeline.documents import to_yaml
    from tracktune.spec.entries import check_entries
    from tracktune.spec.schema import effective_spec

    spec, trackers = effective_spec(path, dataset), []
    spec.dataset.data()
    for number, entry in enumerate(check_entries(spec, path, labels)):
        name = entry.tracker.copy_to(folder / f"plugin{number}").removeprefix(f"{folder}/")
        references = [
            {"tracker": name, "params": dict(each.params), "published": each.published.model_dump()}
            for each in entry.references
        ]
        space = entry.spec.space and {
            key: [located(value, path.parent) for value in each]
            if isinstance(each, list)
            else located(each, path.parent)
            for key, each in entry.spec.space.items()
        }
        trackers.append(
            entry.spec.model_copy(update={"tracker": name, "references": tuple(references), "space": space})
        )
    write_text(folder / SPEC, to_yaml(spec.model_copy(update={"trackers": tuple(trackers)}).written()))
    return spec.name
