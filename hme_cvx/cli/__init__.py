"""The ``hme-cvx`` command.

Each subcommand is a module here with ``add_arguments(parser)`` and ``run(args) -> int``.
"""

import argparse
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from types import ModuleType

from hme_cvx.errors import CertificateError, ConvergenceError, InputError
from hme_cvx.messages import ON_COMMAND_LINE, printable
from hme_cvx.version import __version__

COMMANDS = {
    "demo": "solve the paper's icebird and sunbird three ways",
    "lessons": "copy the course's notebooks to a folder",
    "fit": "fit species to their records, with a background table or rasters",
    "predict": "apply a model, or a Java Maxent .lambdas file, to sites or rasters",
    "evaluate": "cross-validate widths and hierarchies, or score against a survey",
    "plot": "draw a model's response curves, map or hierarchy",
    "solve": "solve a problem file",
    "certify": "judge an answer file against its problem file",
    "prove": "enclose a problem's optimum exactly, to as many as 2,000 digits",
    "verify": "check a proof file against its problem file",
    "export": "write a problem file for a conic solver, or the R function for maxnet",
    "suite": "export the test problems, or score a folder of answers",
    "audit": "measure how far a Java Maxent run is from its optimum",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 for success, 1 for a failed certificate, 2 for bad input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a narrow code page must not crash on λ or a name
            stream.reconfigure(errors="backslashreplace")
    words = _joined(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="hme-cvx", description="Hierarchical maxent, with a proof for every answer."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            command = _command(name)
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    args = parser.parse_args(words)
    token = ON_COMMAND_LINE.set(True)
    try:
        with _exit_on_termination():
            return int(args.run(args))
    except (CertificateError, ConvergenceError) as error:
        return _fail(error, 1)
    except BrokenPipeError:
        return 141
    except (InputError, OSError) as error:
        return _fail(error, 2)
    except KeyboardInterrupt:
        return 130
    finally:
        ON_COMMAND_LINE.reset(token)


def _joined(words: Sequence[str]) -> list[str]:
    """Join a negative number to its option, since argparse takes ``-1e30`` for another option."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+ -[\d.]+[eE][-+]?\d+", f"{joined[-1]} {word}"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Make SIGTERM unwind the command, so that it removes its drafts."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            restore.callback(signal.signal, signal.SIGTERM, before)
        yield


def _command(name: str) -> ModuleType:
    """Import only the command that is run, so that it starts soon."""
    match name:
        case "demo":
            from hme_cvx.cli import demo

            return demo
        case "lessons":
            from hme_cvx.cli import lessons

            return lessons
        case "fit":
            from hme_cvx.cli import fit

            return fit
        case "predict":
            from hme_cvx.cli import predict

            return predict
        case "evaluate":
            from hme_cvx.cli import evaluate

            return evaluate
        case "plot":
            from hme_cvx.cli import plot

            return plot
        case "solve":
            from hme_cvx.cli import solve

            return solve
        case "certify":
            from hme_cvx.cli import certify

            return certify
        case "prove":
            from hme_cvx.cli import prove

            return prove
        case "verify":
            from hme_cvx.cli import verify

            return verify
        case "export":
            from hme_cvx.cli import export

            return export
        case "suite":
            from hme_cvx.cli import suite

            return suite
        case _:
            from hme_cvx.cli import audit

            return audit


def _fail(error: Exception, status: int) -> int:
    print("hme-cvx:", *map(printable, str(error).split("\n")), file=sys.stderr)
    return status
