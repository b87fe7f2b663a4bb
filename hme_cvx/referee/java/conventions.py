"""How Java Maxent writes text, spells names and rounds numbers."""

import json
import re
from pathlib import Path

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.tables.labels import as_label
from hme_cvx.output import FilePath


def read_text(path: FilePath, encoding: str | None = None) -> tuple[str, str | None]:
    """Read a file that Maxent wrote, and return it with its encoding, which is None for Unicode.

    Maxent writes in its platform's encoding and does not say which that is. A wrong choice can
    only make a name fail to match, which is reported.
    """
    data = Path(path).read_bytes()
    try:
        return data.decode(encoding or json.detect_encoding(data)), encoding
    except (UnicodeError, LookupError) as error:
        if encoding:
            raise InputError(f"{path} cannot be read as {encoding}: {error}") from None
    return data.decode("cp1252", "replace"), "cp1252"


def maxent_spelling(species: str) -> str:
    """Spell a species' name as it appears in the names of Maxent's files."""
    return re.sub(r"[ ?!~'\\/{}()]", "_", as_label(species).replace('"', ""))


def java_text(number: float) -> str:
    """Write a number as Java does, such as ``12.0`` or ``1.5E-4``."""
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, _, exponent = np.format_float_scientific(number, trim="0").partition("e")
    return f"{digits}E{int(exponent or 0)}"


def single(values: Floats) -> Floats:
    """Round to single precision, limiting values that would overflow."""
    largest = float(np.finfo(np.float32).max)
    return values.clip(-largest, largest).astype(np.float32).astype(float)
