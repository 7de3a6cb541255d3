"""`python -m benchmarks [NAME ...]`. A name is a module or one of its functions; without names, all run."""

import contextlib
import inspect
import logging
import sys
import tempfile

from benchmarks import commands, large, points, quality, scaling, trackers
from benchmarks.measuring import DATA, warm_up

MODULES = {module.__name__.split(".")[1]: module for module in (points, trackers, commands, scaling, large, quality)}
BENCHMARKS = {
    f"{title}.{name}": function
    for title, module in MODULES.items()
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
}

if not (DATA / "mot17").is_dir():
    sys.exit("Set TRACKTUNE_TEST_DATA to the folder of the benchmarks' data.")
wanted = sys.argv[1:] or MODULES
if unknown := set(wanted) - MODULES.keys() - BENCHMARKS.keys():
    sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
logging.getLogger("tracktune").setLevel(logging.ERROR)
for name, function in {"warm-up": warm_up, **BENCHMARKS}.items():
    if name == "warm-up" or name in wanted or name.split(".")[0] in wanted:
        print(f"\n{name}: {inspect.getdoc(function)}", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            function()
