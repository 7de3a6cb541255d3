"""What `submit` and the job that it starts tell each other: files one way, and lines of the log the other."""

from typing import TypedDict

ORDER_FILE = "order.json"
SPEC_FILE = "spec.yaml"
STARTED = "Started. MLflow: "
"""Begins the line with which a job says that it has passed its checks."""
REFUSED = "Refused: "
"""Begins the line with which it says why not."""


class Order(TypedDict):
    """How to run the spec that comes with it."""

    release: str
    """The submitter's tracktune, which the cluster must have too."""
    skip_missing: bool
    workers: int | None
    options: dict[str, str | None]
    """TRACKTUNE_STORE and MLFLOW_TRACKING_URI as `submit` was given them. They win over the head's."""
    fallbacks: dict[str, str | None]
    """The same from the submitter's environment. The head's win over them."""
