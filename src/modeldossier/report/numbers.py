"""Numbers and dates rounded for reading. The tables keep full precision."""

import math
from datetime import datetime

from modeldossier import wording

ABSENT = "–"


def _known(value: object) -> bool:
    return isinstance(value, int | float) and not math.isnan(value)


def _decimals(size: float, digits: int) -> int:
    """The decimals that show a number of this size to so many significant digits."""
    return max(0, digits - 1 - int(f"{size:.{digits - 1}e}".partition("e")[2]))


def fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−") if _known(value) else ABSENT


def number(value: float, digits: int = 3) -> str:
    """Only an exact zero is written "0"."""
    if not _known(value):
        return ABSENT
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    if 1e-4 <= abs(value) < 1e12:
        return fixed(value, _decimals(value, digits))
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    return f"{mantissa}e{int(exponent)}".replace("-", "−")


def signed(value: float) -> str:
    return ("+" if _known(value) and value > 0 else "") + number(value)


def count(value: float | str) -> str:
    amount = float(value or "nan") if isinstance(value, str) else value
    return f"{amount:,.0f}" if _known(amount) else ABSENT


def total(value: float) -> str:
    """A sum of amounts, which has no decimals if it is whole."""
    return (
        count(value)
        if _known(value) and abs(value - round(value)) < 1e-6 < abs(value)
        else number(value)
    )


def as_given(value: float | str) -> str:
    """A setting, with no more digits than its author wrote."""
    return f"{float(value):.12g}"


def percent(share: float) -> str:
    return wording.percent(share).replace("-", "−") if _known(share) else ABSENT


def signed_percent(share: float) -> str:
    return ("+" if _known(share) and share > 0 else "") + percent(share)


def ratio(value: float) -> str:
    """A multiplier, with enough digits to show its distance from 1."""
    if value in (0, math.inf):  # exp() of a slope per unit, where the unit is huge
        return ">1e300" if value else "<1e−300"
    if _known(value) and 0 < abs(value - 1) < 0.05:
        return fixed(value, min(_decimals(value - 1, 2), 10))
    return number(value)


def estimate(value: float, low: float, high: float, decimals: int | None = None) -> str:
    """Write "0.83 (0.81 to 0.85)", by default with the decimals that the largest needs."""
    if not all(_known(part) and math.isfinite(part) for part in (value, low, high)):
        return number(value) if decimals is None else fixed(value, decimals)
    if decimals is None:
        size = max(abs(value), abs(low), abs(high))
        if not 1e-4 <= size < 1e12:
            return _bracketed(number(value), number(low), number(high))
        decimals = _decimals(size, 3)
        if high > low:  # a narrow interval must not be rounded to a point
            decimals = max(decimals, min(_decimals(high - low, 1), decimals + 3))
    return _bracketed(*(fixed(part, decimals) for part in (value, low, high)))


def share_estimate(value: float, low: float, high: float) -> str:
    if not all(map(_known, (value, low, high))):
        return percent(value)
    return wording.share_interval(value, low, high).replace("-", "−")


def points_estimate(value: float, low: float, high: float) -> str:
    """A difference of two shares, in percentage points."""
    parts = [100 * part if _known(part) else math.nan for part in (value, low, high)]
    size = max((abs(part) for part in parts if _known(part)), default=0)
    if _known(low) and high > low:  # a narrow interval must not be rounded to a point
        size = min(size, 10 * (parts[2] - parts[1]))
    return estimate(parts[0], parts[1], parts[2], min(_decimals(size, 2), 4))


def p_value(p: float) -> str:
    return "<0.001" if _known(p) and p < 0.001 else fixed(p, 3)


def _bracketed(value: str, low: str, high: str) -> str:
    return value if low == high else f"{value} ({low} to {high})"


def rank_range(rank: float, low: float, high: float) -> str:
    if not (_known(low) and _known(high)):
        return count(rank)
    return f"{count(rank)} ({count(low)} to {count(high)})"


def day(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d}"


def moment(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M:%S %Z}"


def edge(value: float) -> str:
    """A band's edge: whole if a person could have typed it, and else rounded."""
    if float(f"{value:.7g}") != value and value % 1:
        return number(value, 5)
    return format(value, "z,.15g" if abs(value) >= 1e4 else "z.10g").replace("-", "−")


def band(lower: float, upper: float) -> str:
    """It holds its lower edge, and not its upper one."""
    if math.isinf(lower):
        return "any value" if math.isinf(upper) else f"under {edge(upper)}"
    return f"{edge(lower)} or more" if math.isinf(upper) else f"{edge(lower)} to <{edge(upper)}"


def rate(value: float, is_ratio: object) -> str:
    """A figure of a rating table, with the digits that a filing would have."""
    return fixed(value, 3) if is_ratio and 0.1 <= value < 100 else number(value, 4)
