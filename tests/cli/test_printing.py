"""What the commands print about names that users chose."""

from tests.support import scenes
from tests.support.awkward import SEARCH_NAME


def test_names_cannot_steer_the_terminal(awkward_search, cli):
    assert r"\x1b[2J" in cli("eval", awkward_search.record.dataset.path, "--config", scenes.write_config()).out


def test_a_wrong_name_gets_a_suggestion(awkward_store, refused):
    assert "Did you mean" in refused("report", SEARCH_NAME[:-1])
    assert "no detector SDP" in refused("export", SEARCH_NAME, "--detector", "SDP", "-o", "best.yaml")
