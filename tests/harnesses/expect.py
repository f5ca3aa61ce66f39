"""Assertions that say what was missing."""

SHOWN = 2_000


class Failure(Exception):
    pass


def excerpt(text: str) -> str:
    lines = text[-SHOWN:].splitlines() or ["(nothing)"]
    return "".join(f"\n       > {line}" for line in lines)


def equal(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what} is {found!r}, and should be {wanted!r}")


def holds(what: str, text: str, wanted: str) -> None:
    if wanted not in text:
        raise Failure(f"{what} lacks {wanted!r}. It ends:{excerpt(text)}")
