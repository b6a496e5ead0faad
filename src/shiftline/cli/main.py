"""Dispatch to a subcommand, and turn errors into one line and an exit status."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from shiftline import __version__
from shiftline.cli.terminal import note
from shiftline.core.errors import InputError

# Each names a module here with a docstring, `add_arguments(parser)` and `run(args) -> int`.
# These modules import NumPy and the engines inside `run`, so that `--help` stays instant.
COMMANDS: tuple[str, ...] = (
    "detect",
    "score",
    "tune",
    "watch",
    "simulate",
    "evaluate",
    "classify",
    "regimes",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        sys.stdout.flush()  # While `main` can still catch a closed pipe.
        super().exit(status, message)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="shiftline", description="Find when a signal changed, and how.")
    parser.add_argument("--version", action="version", version=f"shiftline {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"shiftline.cli.{name}")
        manual = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=manual.partition("\n")[0],
            description=manual,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _parsed(argv: Sequence[str] | None) -> argparse.Namespace:
    """Options may stand between files. `parse_intermixed_args` would refuse subcommands."""
    parser = build_parser()
    args, rest = parser.parse_known_args(argv)
    files = next((name for name in ("more", "sources") if name in args), None)
    end = rest.index("--") if "--" in rest else len(rest)
    options = [word for word in rest[:end] if word.startswith("-") and word != "-"]
    if unknown := options if files else rest:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if files:
        setattr(args, files, [*getattr(args, files), *rest[:end], *rest[end + 1 :]])
    return args


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit its encoding.
    try:
        args = _parsed(argv)
        args.typed = sys.argv[1:] if argv is None else argv  # A report says how to repeat it.
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Python flushes again on exit, which would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        note(f"error: {error}")
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        note("error: out of memory; use fewer rows or columns, or close other programs")
    return 2


def entry() -> int:
    """`main` for a process of its own, which need not search its libraries' objects for cycles."""
    gc.set_threshold(200_000, 20, 50)
    status = main()
    gc.freeze()
    return status
