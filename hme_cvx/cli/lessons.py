"""``hme-cvx lessons``: copy the lessons to a folder."""

import argparse
from importlib.util import find_spec

from hme_cvx.lessons import copy
from hme_cvx.messages import counted, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="where to write the notebooks")
    add(
        "--answers",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="keep the exercises' worked answers (the default), or leave them out",
    )
    add("--overwrite", action="store_true", help="replace notebooks that have been changed")


def run(args: argparse.Namespace) -> int:
    paths = copy(args.folder, answers=args.answers, overwrite=args.overwrite)
    print(f"wrote {counted(len(paths), 'lesson')} to {printable(args.folder)}")
    if missing := [name for name in ("matplotlib", "jupyterlab") if not find_spec(name)]:
        print(f"To run them, first: pip install {' '.join(missing)}")
    print("Start jupyter lab in that folder, and open lesson 1.")
    return 0
