"""The `fitline` command: picks a subcommand, and turns every ending into a tidy one."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from fitline import __version__
from fitline.errors import FitlineError, FitlineWarning

COMMANDS = {
    "fit": "fit a model and print its summary",
    "predict": "predict new rows, with ranges, from a saved model",
    "evaluate": "measure a model's error on held-out rows",
    "report": "write one HTML page that explains a model",
    "loss": "work out the loss at given weights, row by row",
    "descend": "show the steps of gradient descent",
    "explore": "drag a line and watch its loss, in the browser",
}
_INTERRUPTED = 130
_EXAMPLES = """examples:
  fitline fit houses.csv "price ~ size + rooms + city" --save model.json
  fitline predict model.json size=1202 rooms=3 city=Seoul
  fitline fit --help"""


def start() -> int:
    """The entry point of a process that exists only to run one command."""
    # Idle BLAS threads would spin on the cores that reading needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Imports make many objects and little garbage, and at exit none is worth collecting.
    gc.set_threshold(200_000)
    sys.unraisablehook = _unless_interrupted
    try:
        status = main()
    except KeyboardInterrupt:  # Polars and Python may each raise one for the same key press.
        status = _INTERRUPTED
    if status == _INTERRUPTED:
        gc.collect()  # Removes spooled input.
        os._exit(status)  # An orderly exit would wait for threads, and one may be compiling.
    gc.freeze()
    return status


def _unless_interrupted(problem: "sys.UnraisableHookArgs") -> None:
    if problem.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(problem)


def main(words: Sequence[str] | None = None) -> int:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", FitlineWarning)
            warnings.showwarning = _show_warning
            _run(sys.argv[1:] if words is None else list(words))
        sys.stdout.flush()
    except FitlineError as error:
        if not isinstance(error.__cause__, BrokenPipeError):
            return _fail(str(error))
        _discard_output()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        _discard_output()
    except OSError as error:
        _discard_output()
        return _fail(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.")
    except MemoryError:
        return _fail("There is not enough memory. Use fewer features or categories.")
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _run(words: list[str]) -> None:
    layout: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter}
    if not words or words[0] not in COMMANDS:
        parser = argparse.ArgumentParser(
            "fitline", description="Fast, accurate linear regression.", epilog=_EXAMPLES, **layout
        )
        parser.add_argument("--version", action="version", version=f"fitline {__version__}")
        commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        for name, purpose in COMMANDS.items():
            commands.add_parser(name, help=purpose)
        parser.parse_args(words or ["--help"])
        return
    name, *rest = words
    command = import_module(
        f"fitline.apps.commands.{name}"
    )  # Only this one's imports are paid for.
    parser = argparse.ArgumentParser(
        f"fitline {name}",
        description=command.__doc__,
        epilog=f"examples:\n{command.EXAMPLES}",
        **layout,
    )
    command.add_arguments(parser)
    command.run(parser.parse_intermixed_args(_with_negatives_joined(rest)))


def _with_negatives_joined(words: list[str]) -> list[str]:
    """`--at -1,2` as `--at=-1,2`, which argparse would otherwise take for two options."""
    joined: list[str] = []
    for word in words:
        is_negative = word[:1] == "-" and word[1:2] in tuple("0123456789.")
        if is_negative and joined and joined[-1].startswith("--") and "=" not in joined[-1]:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"fitline: note: {_safe(str(message))}", file=sys.stderr)


def _fail(message: str) -> int:
    print(f"fitline: error: {_safe(message)}", file=sys.stderr)
    return 1


def _safe(message: str) -> str:
    from fitline.present.text import printable

    return "\n".join(map(printable, message.split("\n")))


def _discard_output() -> None:
    """So that Python's own flush at exit does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
