import pytest

from tracktune import TracktuneError
from tracktune.execution.deaths import Reason
from tracktune.execution.ray.pool import death_from


@pytest.mark.parametrize(
    ("name", "arguments", "reason", "shown"),
    [
        ("NodeDiedError", ["the node was preempted"], Reason.NODE_LOST, "its node was lost"),
        ("WorkerCrashedError", [], Reason.PROCESS_ENDED, "its process died"),
        ("OutOfMemoryError", ["Memory was\n9.9GB / 10GB" + " and so on" * 99], Reason.OUT_OF_MEMORY, "was 9.9GB"),
        ("OutOfDiskError", [], Reason.RAY_FAILED, "disk's utilization is over capacity"),
        ("ObjectLostError", ["00ff", None, ""], Reason.RAY_FAILED, "ObjectLostError: Failed to retrieve object"),
        ("RaySystemError", ["no worker started"], Reason.RAY_FAILED, "no worker started"),
    ],
)
def test_rays_error_gives_the_reason_and_one_line(name, arguments, reason, shown):
    from ray import exceptions

    death = death_from(getattr(exceptions, name)(*arguments))
    assert death.reason is reason
    assert shown in str(death)
    assert len(str(death)) < 400


def test_nothing_is_retried_once_the_drivers_own_node_is_gone():
    from ray.exceptions import LocalRayletDiedError

    with pytest.raises(TracktuneError, match="Ray has died on this machine"):
        death_from(LocalRayletDiedError())
