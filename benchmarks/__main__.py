"""python -m benchmarks [SUITE ...] [--only TEXT]: each suite is a module with `cases()`."""

import argparse
import pkgutil
import subprocess
import sys
import warnings
from importlib import import_module

from benchmarks import page, suites

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", default=names, help=", ".join(names))
choice = parser.add_mutually_exclusive_group()
choice.add_argument("--only", default="", help="run the cases whose names hold this text")
choice.add_argument("--write", action="store_true", help="put the tables in docs/benchmarks.md")
arguments = parser.parse_args()
warnings.simplefilter("ignore")
if len(arguments.suites) > 1:
    # A process for each: Dask sets thread and allocator limits that later suites would inherit.
    options = ["--write"] if arguments.write else ["--only", arguments.only]
    for name in arguments.suites:
        subprocess.run([sys.executable, "-m", "benchmarks", name, *options], check=True)
    sys.exit()
(name,), rows = arguments.suites, []
for case in import_module(f"benchmarks.suites.{name}").cases():
    if arguments.only in case.name:
        rows.append(case.run())
        print(" | ".join(rows[-1].values()), flush=True)
if arguments.write and rows:
    page.replace_table(name, rows)
