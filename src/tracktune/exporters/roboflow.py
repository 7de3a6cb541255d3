"""The constructor call that runs a winner in Roboflow's `trackers`, which has no config file."""

import statistics

from tracktune.core.errors import listing
from tracktune.exporters.deployment import Deployment
from tracktune.results.record import StudyRecord, Winner
from tracktune.trackers.online.roboflow.params import (
    ByteTrackParams,
    OcSortParams,
    RoboflowParams,
    SortParams,
)
from tracktune.trackers.params import Values
from tracktune.trackers.stream import USUAL_RATE

TRACKERS: dict[str, type[RoboflowParams]] = {"sort": SortParams, "bytetrack": ByteTrackParams, "ocsort": OcSortParams}
"""The parameters of each tracker that the library has, by tracktune's name for it."""


def with_frame_rate(study: StudyRecord, values: Values) -> Values:
    """A config's `params` with the data's one rate where they leave it open: the library would take 30."""
    if study.tracker in TRACKERS and values.get("frame_rate") is None and study.rate:
        return values | {"frame_rate": study.rate}
    return values


def constructor_call(study: StudyRecord, winner: Winner) -> Deployment:
    """The import and the call. The study's tracker is one of `TRACKERS`."""
    kind = TRACKERS[study.tracker]
    params = kind.checked(with_frame_rate(study, winner.config["params"]), "params.", study.tracker)
    arguments = params.model_dump(exclude={"interpolate"})
    notes = []
    if params.frame_rate is None:
        rates = [rate or USUAL_RATE for rate in study.rates] or [USUAL_RATE]
        arguments["frame_rate"] = statistics.mode(rates)
        notes.append(_rate_note(study, rates))
    if params.interpolate:
        notes.append(
            f"The score includes interpolate: {params.interpolate}, which fills gaps afterwards. The library cannot "
            "do that, so it gives the same ids without the filled boxes. To tune for it, search with `online: true`."
        )
    if study.detector_classes:
        notes.append(f"Give it only the detections of class {listing(study.detector_classes, limit=100)}.")
    keywords = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
    call = f"from trackers import {kind.constructor}\ntracker = {kind.constructor}({keywords})"
    return Deployment(call=call, notes=tuple(notes))


def _rate_note(study: StudyRecord, rates: list[float]) -> str:
    if not any(study.rates):
        return (
            f"The data states no frame rate, so the search took {USUAL_RATE:g}. Keep that frame_rate for footage "
            "like it, whatever its real rate."
        )
    listed = listing(f"{rate:g}" for rate in sorted(set(rates)))
    unknown = f", with {USUAL_RATE:g} for those that state none" if None in study.rates else ""
    return f"Pass each video's own rate as frame_rate, as the search did: its sequences have {listed}{unknown}."
