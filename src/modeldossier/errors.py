"""Failures that a user is told about in a line or two, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DossierError(Exception):
    """The work failed, or did not verify."""

    exit_code = 1


class InputError(DossierError):
    """The table or the config is at fault. The message names the cause and the mend."""

    exit_code = 2


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
