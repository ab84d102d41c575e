"""Errors that a user can act on. They are printed as they are, without a traceback."""

import difflib
import errno
from collections.abc import Iterable, Sequence

LISTED_FAULTS = 200


class InputError(Exception):
    """Something is wrong with a file, a setting or a command. The message names the place and the way out."""


class NoMouthError(InputError):
    """The video is sound as a file, but shows no mouth to read."""


def fault_list(headline: str, faults: Sequence[str], remedy: str) -> InputError:
    """One error for all faults of a kind."""
    lines = [f"  {fault}" for fault in faults[:LISTED_FAULTS]]
    if len(faults) > LISTED_FAULTS:
        lines.append(f"  ... and {len(faults) - LISTED_FAULTS:,} more")
    return InputError("\n".join([headline, *lines, remedy]))


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that offers the known name nearest to `name`, or all of them if none is near."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name, names, n=1, cutoff=cutoff):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def describe(error: InputError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        remedy = ". Make room, and repeat the command." * (error.errno in (errno.ENOSPC, errno.EDQUOT))
        return (f"{error.filename}: {error.strerror}" if error.filename else error.strerror) + remedy
    return str(error)
