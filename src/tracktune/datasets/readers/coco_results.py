"""Reads COCO results: a list of boxes that name only their image, which the truth places in a video."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tracktune.core.arrays import ints
from tracktune.core.errors import InputError, quoted
from tracktune.datasets.readers import coco, documents
from tracktune.datasets.readers.annotations import Annotations, ImagePlace, Purpose, Request
from tracktune.datasets.readers.coco import Id
from tracktune.datasets.readers.json_text import JsonText

FORMAT = "COCO results"
Images = Mapping[Id, ImagePlace]


class _Result(coco.Box, gc=False):
    file_name: str = ""


class Results:
    """A parsed file of COCO results."""

    def __init__(self, text: JsonText) -> None:
        self.file = text.file
        results: list[_Result] = text.decode(list[_Result])
        numbers: dict[tuple[Id, str], int] = {}
        self._image = ints([numbers.setdefault((box.image_id, box.file_name), len(numbers)) for box in results])
        self._image_ids = [image_id for image_id, _ in numbers]
        self._stems = [coco.stem_of(file_name) for _, file_name in numbers]
        self._rows = coco.rows_of(results, frame=np.zeros(len(results)))
        self._has_scores = any(box.score is not None for box in results)
        self._located: tuple[Images, list[ImagePlace]] | None = None

    def sequences(self) -> list[str]:
        """None: only the truth knows the videos."""
        return []

    def read(self, request: Request) -> Annotations:
        """The boxes on the images of the requested sequence."""
        if request.purpose is Purpose.TRUTH and len(self._rows):
            raise InputError(f"{self.file}: these are COCO results, which have no videos. They cannot be the truth.")
        places = self._places(request)
        frame_of_image = ints([place.frame if place.sequence == request.sequence else 0 for place in places])
        index = np.flatnonzero(frame_of_image[self._image])
        rows = replace(self._rows[index], frame=frame_of_image[self._image[index]])

        def place(row: int) -> str:
            return f"{self.file}, at [{index[row]}]"

        documents.check_limits(rows, place)
        coco.require_ids(self.file, rows, request.purpose)
        return Annotations(
            origin=str(self.file),
            format=FORMAT,
            rows=rows,
            place=place,
            counts_from_one=True,
            states_boxes=True,
            has_scores=self._has_scores,
        )

    def _places(self, request: Request) -> list[ImagePlace]:
        """Where each of the file's images belongs. It is worked out once for all sequences of one truth."""
        if self._image_ids and not request.images:
            raise InputError(
                f"{self.file}: these are COCO results, which name only an image_id. The images of COCO video JSON "
                "give its video and frame, but there is no such truth. Give that JSON with --truth, or save the "
                "boxes in a format that has frames."
            )
        if self._located is None or self._located[0] is not request.images:
            self._located = (request.images, self._locate(request.images))
        return self._located[1]

    def _locate(self, images: Images) -> list[ImagePlace]:
        """By id, as COCO defines it, or else by the stem of the image's file, which Ultralytics writes as the id."""
        by_id = [images.get(image_id) for image_id in self._image_ids]
        pairs = zip(self._image_ids, self._stems, strict=True)
        ids_are_stems = all(stem and _unpadded(stem) == _unpadded(image_id) for image_id, stem in pairs)
        if None not in by_id and not ids_are_stems:
            return [place for place in by_id if place]
        stems = self._unpadded_stems(images)
        by_stem = [stems.get(_unpadded(image_id)) for image_id in self._image_ids]
        if None not in by_stem:
            return [place for place in by_stem if place]
        image = (by_stem if ids_are_stems else by_id).index(None)
        place = f"{self.file}, at [{int((self._image == image).argmax())}]"
        image_id = quoted(self._image_ids[image])
        if ids_are_stems:
            raise InputError(
                f"{place}: the image_id {image_id} is a file's name, as Ultralytics writes it, and the truth has no "
                "image of that name, or one in each video. Save each video's results on their own, as NAME.json."
            )
        raise InputError(
            f"{place}: no image of the truth has the id {image_id}. Use the truth that the results were made with."
        )

    def _unpadded_stems(self, images: Images) -> dict[str, ImagePlace | None]:
        """The truth's images by stem, or None for a stem that several have. A file named after a video has only its."""
        qualified = [(key.rpartition("/"), place) for key, place in images.items() if isinstance(key, str)]
        named = [(stem, place) for (folder, _, stem), place in qualified if folder]
        own = [(stem, place) for stem, place in named if place.sequence == self.file.path.stem]
        stems: dict[str, ImagePlace | None] = {}
        for stem, place in own or named:
            stems[_unpadded(stem)] = None if _unpadded(stem) in stems else place
        return stems


def _unpadded(stem: Id) -> str:
    """Ultralytics makes a number of a stem such as 000012."""
    text = str(stem)
    return (text.lstrip("0") or "0") if text.isdecimal() else text
