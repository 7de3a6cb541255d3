"""One message for a file of a finished search that is not as it was written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow

from tracktune.core.errors import InputError


def damaged(path: Path, cause: object) -> InputError:
    """The error to raise, with the two ways out."""
    detail = " ".join(str(cause).split())[:200].rstrip(".")
    return InputError(
        f"{path} is damaged: {detail}. Run the search again, which reuses the counts that are stored, "
        f"or give it up with `tracktune store remove {path.parent.name}`."
    )


@contextmanager
def reading_parquet(path: Path) -> Iterator[None]:
    """A block in which a failure to read this Parquet file is explained."""
    try:
        yield
    except PermissionError:
        raise
    except (pyarrow.ArrowException, OSError) as error:
        raise damaged(path, error) from None
