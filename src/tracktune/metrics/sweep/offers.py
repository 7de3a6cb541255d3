"""The few moments at which CLEAR has anything to decide.

A *contact* is one track overlapping one object on one frame, by enough to stay matched. A *spell* is a run of one
pair's contacts on consecutive frames. A spell is also cut where the track's unit changes, so a lane has all of it or
none.

A match, once made, lasts to the end of its spell. And every rule for new matches leaves no pair that overlaps enough
with both sides free. So if such a pair was not matched on the frame before, one side was busy in another spell, and it
still is unless that spell has just ended. A match can therefore begin only at a contact

- that begins a spell, or
- whose overlap has just risen to the threshold for new matches, or
- that comes right after the end of another spell of its track or its object.

Those contacts are the *offers*. Leaving tracks out only removes spells, so the offers of a whole linking include those
of each lane. They are found once, and each lane walks them in place of the boxes (clear.py). This shortcut is
tracktune's own. docs/kernels.md has a worked example.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, unset
from tracktune.core.overlaps import Graph
from tracktune.metrics.sweep.output import Objects, Output, edge_count

OVERLAP_SCALE = 2.0**36
"""Overlaps are summed as integers, so that the sum does not depend on where the spells are cut."""

CONTACT = np.dtype(
    [
        ("iou", np.float64),
        ("gain", np.int64),  # the sum of the scaled overlaps from here to the end of the spell
        ("frame", np.int32),
        ("until", np.int32),  # the spell's last frame
        ("next_row", np.int32),  # the first output row after that frame
        ("object", np.int32),
        ("track", np.int32),
        ("unit", np.int32),
        ("previous", np.int32),  # the contact before this one in the spell, or NONE
        ("may_switch", np.bool_),  # whether a new partner counts as a switch here
    ],
    align=True,
)


class Thresholds(NamedTuple):
    """The overlaps that CLEAR's matches need."""

    new: float
    """To begin."""
    keep: float
    """To go on. No more than `new`."""


@kernel
def find_offers(output: Output, overlaps: Graph, objects: Objects, thresholds: Thresholds) -> AnyArray:
    """(offers,) of type CONTACT, by frame and then by track. `overlaps` is sources by truth rows."""
    contacts = np.empty(edge_count(output.source, overlaps), CONTACT)
    contact_count = _find_contacts(output, overlaps, objects, thresholds, contacts, unset(output.track_count))
    contacts = contacts[:contact_count]
    _carry_spell_ends_back(contacts)

    offers = np.empty(contact_count, CONTACT)
    object_ended = unset(2 * len(objects.boxes))
    track_ended = unset(2 * output.track_count)
    offer_count = _pick_offers(contacts, thresholds.new, object_ended, track_ended, offers)
    return offers[:offer_count]


@inner
def _find_contacts(
    output: Output, overlaps: Graph, objects: Objects, thresholds: Thresholds, contacts: AnyArray, latest: IntArray
) -> int:
    """Write the contacts in frame order, each as if its spell ended with it. Returns how many.

    latest[track] is the first contact of the track's latest row, or NONE.
    """
    count = 0
    next_frame_row = wide(0)
    for row in range(len(output.frame)):
        if row == next_frame_row:
            next_frame_row = frame_end(output.frame, row)
        frame = output.frame[row]
        track = output.track[row]
        unit = output.unit[row]
        source = output.source[row]
        first = count
        for edge in range(overlaps.starts[source], overlaps.starts[source + 1]):
            iou = overlaps.value[edge]
            target = objects.of_row[overlaps.column[edge]]
            if target == NONE or iou < thresholds.keep:
                continue
            previous = _previous_contact(contacts, latest[track], first, frame, track, unit, target)
            contact = contacts[count]
            contact["iou"] = iou
            contact["gain"] = int(iou * OVERLAP_SCALE + 0.5) if iou >= thresholds.new else 0
            contact["frame"] = frame
            contact["until"] = frame
            contact["next_row"] = next_frame_row
            contact["object"] = target
            contact["track"] = track
            contact["unit"] = unit
            contact["previous"] = previous
            contact["may_switch"] = objects.may_switch[overlaps.column[edge]]
            count += 1
        latest[track] = first if count > first else NONE
    return count


@inner
def _previous_contact(contacts: AnyArray, first: int, end: int, frame: int, track: int, unit: int, target: int) -> int:
    """The contact whose spell a new one continues, or NONE. Those of the track's latest row begin at `first`."""
    index = first
    while index != NONE and index < end and contacts[index]["track"] == track:
        earlier = contacts[index]
        if earlier["object"] == target and earlier["frame"] == frame - 1 and earlier["unit"] == unit:
            return index
        index += 1
    return NONE


@inner
def _carry_spell_ends_back(contacts: AnyArray) -> None:
    """Tell each contact where its spell ends, and what the rest of it gains."""
    for index in range(len(contacts) - 1, -1, -1):
        contact = contacts[index]
        if contact["previous"] != NONE:
            earlier = contacts[contact["previous"]]
            earlier["until"] = contact["until"]
            earlier["next_row"] = contact["next_row"]
            earlier["gain"] += contact["gain"]


@inner
def _pick_offers(
    contacts: AnyArray, new_iou: float, object_ended: IntArray, track_ended: IntArray, offers: AnyArray
) -> int:
    """Copy the contacts that are offers. Returns how many.

    The `ended` arrays have two places for each object or track: the latest even and the latest odd frame on which one
    of its spells ended. With only one, a spell that ends on this frame would hide one that ended on the frame before.
    """
    count = 0
    for index in range(len(contacts)):
        contact = contacts[index]
        frame = contact["frame"]
        target = contact["object"]
        track = contact["track"]
        now = frame & 1
        before = 1 - now
        freed = object_ended[2 * target + before] == frame - 1 or track_ended[2 * track + before] == frame - 1
        if contact["previous"] == NONE:
            is_offer = True
        elif contact["iou"] < new_iou:
            is_offer = False
        else:
            is_offer = freed or contacts[contact["previous"]]["iou"] < new_iou

        if is_offer:
            # Sorted by track within the frame: on a tie, the official evaluators mostly prefer low ids.
            place = count
            while place > 0 and offers[place - 1]["frame"] == frame and offers[place - 1]["track"] > track:
                offers[place] = offers[place - 1]
                place -= 1
            offers[place] = contact
            count += 1
        if contact["until"] == frame:
            object_ended[2 * target + now] = frame
            track_ended[2 * track + now] = frame
    return count
