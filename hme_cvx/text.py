"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """``text`` with control characters written out, so that a terminal cannot act on them."""
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text)
    )
