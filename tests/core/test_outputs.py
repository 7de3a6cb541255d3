"""An output replaces only an earlier output of its own kind."""

import os
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tracktune.core.outputs import is_listed_output, listed_outputs

PRECIOUS = "name: mine\ntrackers: [iou]\n"


@pytest.fixture(scope="module")
def searched(streets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    tracktune.run_search(scenes.write_spec(streets, path=folder / "spec.yaml", log_top=0), store=folder / "store")
    tracktune.track({"tracker": "iou"}, streets, folder / "results")
    return folder


@pytest.fixture(params=["export", "report", "track", "render"])
def writer(request, searched, streets):
    """A command's words, and a file that it writes."""
    store = ("--store", searched / "store")
    return {
        "export": (("export", "test", "-o", "out.yaml", *store), Path("out.yaml")),
        "report": (("report", "test", "--html", "out.html", *store), Path("out.html")),
        "track": (("track", scenes.write_config(), streets, "-o", "."), Path("street3.txt")),
        "render": (("render", streets / "street0", searched / "results", "-o", "out.avi"), Path("out.avi")),
    }[request.param]


def test_another_file_is_replaced_only_by_force_and_an_earlier_output_without(writer, cli, refused):
    words, path = writer
    path.write_text(PRECIOUS)
    before = set(Path().iterdir())
    assert f"{path} exists, and is not a" in refused(*words)
    assert path.read_text() == PRECIOUS
    assert set(Path().iterdir()) == before
    cli(*words, "--force")
    assert path.read_bytes() != PRECIOUS.encode()
    cli(*words)


@pytest.mark.parametrize("target", ["precious", "nowhere"])
def test_a_link_is_kept_and_force_replaces_only_the_link(writer, cli, refused, target):
    words, path = writer
    Path("precious").write_text(PRECIOUS)
    path.symlink_to(target)
    assert "is a symbolic link" in refused(*words)
    cli(*words, "--force")
    assert not path.is_symlink()
    assert Path("precious").read_text() == PRECIOUS


def test_a_pipe_is_never_replaced(writer, refused):
    words, path = writer
    os.mkfifo(path)
    assert "is a device or a pipe" in refused(*words, "--force")
    assert path.is_fifo()


def test_an_empty_file_holds_nothing_to_lose(writer, cli):
    words, path = writer
    path.touch()
    cli(*words)
    assert path.stat().st_size > 0


def test_a_config_written_by_hand_and_a_report_are_no_earlier_export(searched, cli, refused):
    store = ("--store", searched / "store")
    cli("report", "test", "--html", "page", *store)
    for path in (scenes.write_config(t_min=4), "page"):
        assert "is not a config that `export` wrote" in refused("export", "test", "-o", path, *store)


def test_results_never_replace_another_data_set(streets, refused):
    truth = Path("other/gt/street1.txt")
    scenes.write_rows(truth, scenes.read_rows(streets / "street1/gt/gt.txt"))
    before = truth.read_bytes()
    assert "is not a result that `track` wrote" in refused("track", scenes.write_config(), streets, "-o", "other/gt")
    assert [path.read_bytes() for path in Path("other/gt").iterdir()] == [before]


def test_results_that_were_corrected_by_hand_are_kept(streets, cli, refused):
    words = ("track", scenes.write_config(t_min=5), streets, "-o", "results")
    cli(*words)
    with Path("results/street2.txt").open("a") as file:
        file.write("1,99,1,1,9,9,1,-1,-1,-1\n")
    assert "street2.txt exists" in refused(*words)


def test_every_file_of_detrac_is_guarded(cli, refused):
    words = ("track", scenes.write_config(), scenes.write_detrac("data", "MVI_1", scenes.crowd(0)), "-o", "results")
    cli(*words)
    for path in sorted(Path("results/0.7").glob("*.txt")):
        ours = path.read_bytes()
        path.write_text(PRECIOUS)
        assert path.name in refused(*words)
        path.write_bytes(ours)
    cli(*words)


def test_a_model_is_refused_before_any_training(streets, refused):
    Path("model.onnx").write_text(PRECIOUS)
    assert "is not a model that `reid train` wrote" in refused("reid", "train", streets, "-o", "model.onnx")


@pytest.mark.parametrize("name", ["demo.yaml", "data/gt/street-1.txt"])
def test_the_demo_keeps_files_that_are_not_its_own(refused, name):
    path = Path("store/demo", name)
    path.parent.mkdir(parents=True)
    path.write_text(PRECIOUS)
    assert "is not the demo's" in refused("demo", "--store", "store")
    assert path.read_text() == PRECIOUS


def test_a_write_that_is_cut_short_leaves_the_earlier_output():
    with listed_outputs(Path("out")) as draft:
        (draft / "a.txt").write_text("first")

    def cut_short():
        with listed_outputs(Path("out")) as draft:
            (draft / "a.txt").write_text("half of the sec")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cut_short()
    assert {path.name for path in Path("out").iterdir()} == {"a.txt"}
    assert Path("out/a.txt").read_text() == "first"
    assert is_listed_output(Path("out/a.txt"))
