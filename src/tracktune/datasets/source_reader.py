"""Reads the files of a sequence, and tells each reader what its format leaves unsaid."""

import logging
from dataclasses import replace
from pathlib import Path

from tracktune.core.content import digest_files
from tracktune.core.errors import InputError
from tracktune.core.outputs import is_listed_output
from tracktune.datasets.checks import only
from tracktune.datasets.data import Data, image_size, named_columns
from tracktune.datasets.format import Format, Source
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.reading import sequences_in

log = logging.getLogger(__name__)


class SourceReader:
    """Gives the rows that a format uses, in the file's order and with the format's own first frame."""

    def __init__(self, data: Data, preset: Format) -> None:
        self._preset = preset
        self._size = image_size(data.size)
        self._columns = named_columns(data.columns)
        self._truths: dict[tuple[str, str], Annotations] = {}
        self._digests: dict[Path, str] = {}

    def truth(self, source: Source) -> Annotations:
        """Each is read once, though MOT17 has each file three times."""
        path = source.truth
        if path is None:
            raise InputError(
                f"{source.title} has no truth, so it can be tracked but not scored. "
                "Name its truth with --truth, or choose others with --sequence."
            )
        if path not in self._digests:
            self._digests[path] = digest_files([path]) if path.suffix == ".txt" and path.is_file() else str(path)
        key = (source.name, self._digests[path])
        if key not in self._truths:
            self._truths[key] = self._read(path, source, Purpose.TRUTH, self._columns.get(Purpose.TRUTH, ()), None)
        return self._truths[key]

    def truth_if_readable(self, source: Source) -> Annotations | None:
        """For truth that is not going to be scored, and so is no cause for a refusal."""
        try:
            return self.truth(source) if source.truth else None
        except InputError:
            return None

    def detections(self, source: Source, truth: Annotations | None, beside_results: bool = False) -> Annotations:
        """`truth` may give the image size, and the images that COCO results refer to."""
        if not source.detections.exists():
            raise InputError(
                f"{source.title} has no detections: {source.detections} is missing. If they are elsewhere, "
                "name them with --detections."
            )
        unassigned = () if beside_results else self._columns.get(None, ())
        columns = self._columns.get(Purpose.DETECTIONS, unassigned)
        return self._read(source.detections, source, Purpose.DETECTIONS, columns, truth)

    def second_detections(self, source: Source, truth: Annotations | None) -> Annotations | None:
        """Read as its detections are; None if it has none."""
        if source.second_detections is None:
            return None
        return self.detections(replace(source, detections=source.second_detections), truth)

    def results(self, path: Path, source: Source, truth: Annotations | None) -> Annotations:
        """The same for a tracker's output."""
        columns = self._columns.get(Purpose.RESULTS, self._columns.get(None, ()))
        if columns and path.is_file() and is_listed_output(path):
            columns = ()  # `track` wrote it, so the option was meant for the detections
        return self._read(path, source, Purpose.RESULTS, columns, truth)

    def with_what_files_state(self, source: Source, *files: Annotations | None) -> Source:
        """With the image size and the rate of these files, and else of `--size`, where the layout states none."""
        size = source.size or next((file.size for file in files if file and file.size), None)
        rate = source.rate or next((file.rate for file in files if file and file.rate), None)
        return replace(source, size=size or (None if source.frames else self._size), rate=rate)

    def warn_of_unused_size(self, source: Source) -> None:
        """Say so if `--size` is not the size that the data gives."""
        if self._size and (size := source.size or (source.frames.size if source.frames else self._size)) != self._size:
            log.warning("%s: --size is not used, since the data gives the size %sx%s.", source.title, *size)

    def _read(
        self, path: Path, source: Source, purpose: Purpose, columns: tuple[str, ...], truth: Annotations | None
    ) -> Annotations:
        source = self.with_what_files_state(source, truth)
        request = Request(
            purpose=purpose,
            sequence=source.name,
            size=source.size,
            rate=source.rate,
            columns=columns,
            images=truth.images if truth else {},
        )
        if path.suffix.lower() != ".txt" or columns:  # plain text need not wait for the frames to be opened
            request = _completed(request, path, source)
        annotations = self._preset.read(path, request)
        if annotations.counts_from_one and self._preset.first_frame != 1:
            annotations = _shifted(annotations, self._preset.first_frame - 1)
        return only(annotations, self._preset.usable(annotations, request))


def _completed(request: Request, path: Path, source: Source) -> Request:
    """With what the frames say, and with the name by which this file, or the truth's images, know the sequence."""
    if source.frames:
        request = replace(request, size=request.size or source.frames.size, rate=request.rate or source.frames.rate)
    names = [name for name in dict.fromkeys((source.short_title, source.name, source.alias)) if name]
    if len(names) == 1:
        return request
    known = sequences_in(path, request.columns) or {place.sequence for place in request.images.values()}
    return replace(request, sequence=next((name for name in names if name in known), source.name))


def _shifted(annotations: Annotations, frames: int) -> Annotations:
    return replace(
        annotations,
        rows=annotations.rows.shifted(frames),
        regions=annotations.regions.shifted(frames) if annotations.regions else None,
        labelled=None if annotations.labelled is None else annotations.labelled + frames,
    )
