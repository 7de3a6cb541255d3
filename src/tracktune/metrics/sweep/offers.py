"""The few moments at which CLEAR has anything to decide.

A *spell* is a run of consecutive frames on which one track overlaps one object enough to stay matched. A match,
once made, lasts to the end of its spell. So a pair can become matched only where its spell begins, where its overlap
rises to the threshold for new matches, or right after another spell of its track or object ends. Those moments are
the *offers*. They are found once for a linking, and each lane then walks the offers in place of the boxes.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, unset
from tracktune.core.overlaps import Graph
from tracktune.metrics.sweep.output import Objects, Output

OVERLAP_SCALE = 2.0**36
"""Overlaps are summed as integers, so that the sum does not depend on where the spells are cut."""

CONTACT = np.dtype(
    [
        ("iou", np.float64),
        ("gain", np.int64),  # the scaled overlap from here to the end of the spell
        ("frame", np.int32),
        ("until", np.int32),  # the spell's last frame
        ("next_row", np.int32),  # the first output row after that frame
        ("object", np.int32),
        ("track", np.int32),
        ("unit", np.int32),
        ("previous", np.int32),  # the contact before this one in the spell
        ("may_switch", np.bool_),
    ],
    align=True,
)


class Thresholds(NamedTuple):
    new: float
    keep: float


@inner
def _find_contacts(
    output: Output, overlaps: Graph, objects: Objects, limits: Thresholds, contacts: AnyArray, latest: AnyArray
) -> int:
    """One contact for each pair and frame. latest[track] is where the track's latest contacts begin."""
    count, end = 0, wide(0)
    for row in range(len(output.frame)):
        if row == end:
            end = frame_end(output.frame, row)
        frame, track, unit, first = output.frame[row], output.track[row], output.unit[row], count
        for edge in range(overlaps.starts[output.source[row]], overlaps.starts[output.source[row] + 1]):
            iou, target = overlaps.value[edge], objects.of_row[overlaps.column[edge]]
            if target == NONE or iou < limits.keep:
                continue
            previous, earlier = NONE, latest[track]
            while earlier != NONE and earlier < first and contacts[earlier]["track"] == track:
                old = contacts[earlier]
                if old["object"] == target and old["frame"] == frame - 1 and old["unit"] == unit:
                    previous = earlier
                    break
                earlier += 1
            contact = contacts[count]
            contact["iou"], contact["gain"] = iou, int(iou * OVERLAP_SCALE + 0.5) if iou >= limits.new else 0
            contact["frame"], contact["until"], contact["next_row"] = frame, frame, end
            contact["object"], contact["track"], contact["unit"], contact["previous"] = target, track, unit, previous
            contact["may_switch"] = objects.may_switch[overlaps.column[edge]]
            count += 1
        latest[track] = first if count > first else NONE
    return count


@inner
def _carry_spells_back(contacts: AnyArray) -> None:
    for index in range(len(contacts) - 1, -1, -1):
        contact = contacts[index]
        if contact["previous"] != NONE:
            earlier = contacts[contact["previous"]]
            earlier["until"], earlier["next_row"] = contact["until"], contact["next_row"]
            earlier["gain"] += contact["gain"]


@inner
def _pick_offers(
    contacts: AnyArray, new: float, object_ended: AnyArray, track_ended: AnyArray, offers: AnyArray
) -> int:
    """The `ended` arrays hold the latest even and the latest odd frame on which a spell ended."""
    count = 0
    for index in range(len(contacts)):
        contact = contacts[index]
        frame, target, track = contact["frame"], contact["object"], contact["track"]
        before, now = (frame - 1) & 1, frame & 1
        freed = object_ended[2 * target + before] == frame - 1 or track_ended[2 * track + before] == frame - 1
        if contact["previous"] == NONE or (
            contact["iou"] >= new and (freed or contacts[contact["previous"]]["iou"] < new)
        ):
            # Sorted by track within the frame: on a tie, the official evaluators mostly prefer low ids.
            at = count
            while at > 0 and offers[at - 1]["frame"] == frame and offers[at - 1]["track"] > track:
                offers[at] = offers[at - 1]
                at -= 1
            offers[at] = contact
            count += 1
        if contact["until"] == frame:
            object_ended[2 * target + now] = track_ended[2 * track + now] = frame
    return count


@kernel
def find_offers(output: Output, overlaps: Graph, objects: Objects, limits: Thresholds) -> AnyArray:
    """The contacts that are offers, by frame and track."""
    edges = 0
    for source in output.source:
        edges += overlaps.starts[source + 1] - overlaps.starts[source]
    contacts = np.empty(edges, CONTACT)
    contacts = contacts[: _find_contacts(output, overlaps, objects, limits, contacts, unset(output.track_count))]
    _carry_spells_back(contacts)
    offers = np.empty(len(contacts), CONTACT)
    object_ended, track_ended = unset(2 * len(objects.boxes)), unset(2 * output.track_count)
    return offers[: _pick_offers(contacts, limits.new, object_ended, track_ended, offers)]
