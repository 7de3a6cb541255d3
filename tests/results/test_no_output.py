"""A winner that outputs nothing."""

import tracktune
from tests.support import scenes


def test_it_is_never_reported_as_a_gain():
    for name in ("a", "b"):
        scene = scenes.crowd(0, classes=(1,))
        scene.detections[:, scenes.BOX] += [1000, 0, 0, 0]
        scenes.write_mot("data", name, scene)
    best = tracktune.run_search(scenes.write_spec("data", {"t_min": [1, 1000]}), workers=0).best[0]
    assert best.value == 0 > best.baseline.value
    assert (best.gain, best.gain_interval, best.held_out_gain) == (None, None, None)
    assert best.warnings[0].startswith("The winner outputs nothing")
