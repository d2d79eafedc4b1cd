"""python -m benchmarks [SUITE ...] [--only TEXT]: each suite is a module with `cases()`."""

import argparse
import pkgutil
import warnings
from importlib import import_module

from benchmarks import harness, suites

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", default=names, help=", ".join(names))
parser.add_argument("--only", default="", help="run the cases whose names hold this text")
parser.add_argument("--check", action="store_true", help="run each contender once, untimed")
arguments = parser.parse_args()
warnings.simplefilter("ignore")
for name in arguments.suites:
    print(f"\n### {name.replace('_', ' ').capitalize()}\n\n{harness.HEADER}", flush=True)
    for case in import_module(f"benchmarks.suites.{name}").cases():
        if arguments.only in case.name and arguments.check:
            print(case.name, *(str(run())[:60] for run in (case.ours, *case.peers.values())))
        elif arguments.only in case.name:
            print(harness.run(case), flush=True)
