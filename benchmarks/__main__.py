"""`python -m benchmarks [NAME ...]`. A name is a module or one of its functions; without names, all run.

The exit status is 1 if a benchmark misses its target.
"""

import contextlib
import inspect
import logging
import sys
import tempfile

from benchmarks import (
    ablation,
    accuracy,
    appearance,
    commands,
    large,
    online,
    points,
    quality,
    readers,
    samplers,
    scaling,
    trackers,
)
from benchmarks.measuring import DATA, take_misses, warm_up


def find_benchmarks(*modules):
    """The public functions of these modules, by names such as `points.mot17`."""
    benchmarks = {}
    for module in modules:
        module_name = module.__name__.removeprefix("benchmarks.")
        for name, function in vars(module).items():
            if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_"):
                benchmarks[f"{module_name}.{name}"] = function
    return benchmarks


BENCHMARKS = find_benchmarks(
    points, trackers, online, commands, scaling, readers, large, quality, samplers, accuracy, ablation, appearance
)


def choose(words):
    """The benchmarks that these words name, in the order of `BENCHMARKS`."""
    modules = {name: name.partition(".")[0] for name in BENCHMARKS}
    unknown = [word for word in words if word not in BENCHMARKS and word not in modules.values()]
    if unknown:
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
    return [name for name in BENCHMARKS if not words or name in words or modules[name] in words]


def run(name, function):
    """Run a benchmark in an empty folder, and return a line for each target that it missed."""
    print(f"\n{name}: {inspect.getdoc(function)}", flush=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        function()
    return [f"  {name}: {miss}" for miss in take_misses()]


def main(words):
    """Run every chosen benchmark, and only then fail for those that missed a target."""
    if not (DATA / "mot17").is_dir():
        sys.exit("Set TRACKTUNE_TEST_DATA to the folder of the benchmarks' data.")
    chosen = choose(words)
    run("warm-up", warm_up)
    misses = []
    for name in chosen:
        misses += run(name, BENCHMARKS[name])
    if misses:
        sys.exit("\n".join(["\nMissed targets:", *misses]))


if __name__ == "__main__":
    logging.getLogger("tracktune").setLevel(logging.ERROR)
    main(sys.argv[1:])
