"""Output files that are written whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from hme_cvx.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """Give a draft to write, with the same suffix, that replaces ``path`` only on success."""
    if Path(path).is_char_device() or Path(path).is_fifo():
        yield Path(path)  # a pipe or terminal cannot be replaced
        return
    target = _writable(path)
    draft = target.with_name(f".draft-{uuid4().hex}{target.suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # name the user's file
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_together(writers: Iterable[tuple[FilePath | None, Callable[[Path], object]]]) -> None:
    """Have each function write its file, and replace none of the files unless all succeed."""
    with ExitStack() as drafts:
        for path, write in writers:
            if path is not None:
                write(drafts.enter_context(whole_file(path)))


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """Before any work, refuse an output that has no folder or would replace another file."""
    used = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        target = _writable(path)
        if target in used and not target.is_char_device():
            raise InputError(f"cannot write {path}: this command also uses it as another file")
        used.add(target)


def _writable(path: FilePath) -> Path:
    target = Path(path).resolve()
    if target.is_dir() or not target.parent.is_dir():
        cause = "it is a folder" if target.is_dir() else "its folder does not exist"
        raise InputError(f"cannot write {path}: {cause}")
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise InputError(f"cannot write {path}: it is read-only")
    return target
