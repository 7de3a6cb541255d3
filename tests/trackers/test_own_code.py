"""Which edits to tracktune discard stored counts."""

import shutil

import pytest

from tracktune.core import content
from tracktune.trackers import own_code
from tracktune.trackers.registry import find_tracker

TRACKERS = ("iou", "tests.support.plugins:Cells")


@pytest.mark.parametrize(
    ("file", "addition", "discarded"),
    [
        ("trackers/iou.py", "# a comment", []),
        ("metrics/clear.py", '"""A docstring."""  # and a comment', []),
        ("trackers/tpm/planes.py", "EDITED = 1", []),
        ("trackers/iou.py", "EDITED = 1", ["iou"]),
        ("trackers/stages/keep.py", "EDITED = 1", TRACKERS),
        ("metrics/sweep/offers.py", "EDITED = 1", TRACKERS),
        ("core/masks.py", "EDITED = 1", TRACKERS),
    ],
)
def test_only_a_change_to_code_that_a_tracker_runs_changes_its_version(
    monkeypatch, tmp_path, file, addition, discarded
):
    references = [find_tracker(name) for name in TRACKERS]
    before = [reference.code_version() for reference in references]
    copy = shutil.copytree(content.PACKAGE_ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / file).write_text(f"{(copy / file).read_text()}\n{addition}\n")
    for module in (content, own_code):
        monkeypatch.setattr(module, "PACKAGE_ROOT", copy)
    monkeypatch.setattr(own_code, "digest_source", content.digest_source.__wrapped__)
    monkeypatch.setattr(own_code, "user_cache", lambda: tmp_path)
    monkeypatch.setattr("tracktune.trackers.registry.digest_own_code", own_code.digest_own_code.__wrapped__)
    changed = [ref.name for ref, version in zip(references, before, strict=True) if ref.code_version() != version]
    assert changed == list(discarded)
