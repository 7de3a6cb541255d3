"""Submitting to a head that has only just started."""

import itertools
from pathlib import Path
from unittest import mock

import pytest

from tracktune import TracktuneError
from tracktune.core import clock
from tracktune.execution.ray.jobs import JobsClient

NOT_READY = RuntimeError(
    "Request failed with status code 500: No available agent to submit job, please try again later."
)


def client_answering(answers):
    client = JobsClient.__new__(JobsClient)
    client.address = "http://head:8265"
    client._client = mock.Mock(**{"submit_job.side_effect": answers})
    return client


@pytest.fixture(autouse=True)
def _ten_seconds_for_each_try(monkeypatch):
    monkeypatch.setattr(clock, "now", itertools.count(step=10).__next__)


def test_a_job_waits_for_the_heads_agent():
    assert client_answering([NOT_READY, NOT_READY, "job-1"])._start("true", Path(), "test") == "job-1"


def test_an_agent_that_never_comes_is_named():
    with pytest.raises(TracktuneError, match="has no agent to start jobs"):
        client_answering(NOT_READY)._start("true", Path(), "test")


def test_any_other_failure_is_not_tried_again():
    with pytest.raises(TracktuneError, match="does not answer as Ray's Jobs API"):
        client_answering([RuntimeError("404"), "job-1"])._start("true", Path(), "test")
