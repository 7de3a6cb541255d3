"""The digests that key the caches."""

from pathlib import Path

import pytest

from tracktune.core import content


@pytest.fixture
def digest_source(monkeypatch):
    """Without its memory, and on a package of the test's own."""
    monkeypatch.setattr(content, "PACKAGE_ROOT", Path.cwd())
    Path("package").mkdir()
    Path("package/module.py").write_text("LIMIT = 1\n")
    return content.digest_source.__wrapped__


def test_an_edit_changes_the_digest_of_the_source(digest_source):
    before = digest_source("package")
    Path("package/module.py").write_text("LIMIT = 2\n")
    assert digest_source("package") != before


@pytest.mark.parametrize("name", ["moved", "package/module.py"])
def test_a_package_without_source_has_no_digest(digest_source, name):
    with pytest.raises(LookupError, match=name):
        digest_source("package", name)
