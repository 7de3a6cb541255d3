"""What the tests of the XML and JSON readers share."""

import numpy as np

from tracktune.datasets.readers.annotations import Purpose, Request
from tracktune.datasets.readers.reading import read_annotations


def read(path, sequence="a", purpose=Purpose.TRUTH, **request):
    return read_annotations(path, Request(purpose=purpose, sequence=sequence, **request))


def boxes(annotations):
    """[frame, left, top, width, height] of each row, sorted."""
    rows = annotations.rows
    return sorted(np.column_stack([rows.frame, rows.box]).round(6).tolist())


def labels(annotations):
    return [annotations.class_names.get(number) for number in annotations.rows.category.tolist()]
