"""Find a follow-up time beside a status, and the time and status of a second outcome.

Such a time ends when the event happens, so it predicts the event well and foretells nothing.
"""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.reading.columns import in_order, labels
from modeldossier.reading.levels import are_coded
from modeldossier.reading.names import name_words, named_key
from modeldossier.study.time_at_risk import TIME_UNITS, AtRisk, is_named, spans
from modeldossier.wording import listed, quoted

_ENDPOINTS = (
    "os|pfs|dfs|rfs|efs|death|event|relapse|recur(rence)?|prog(ression)?|fail(ure)?|default|lapse"
    "|churn|attrition|cancel(l|lation)?|surrender"
)
_FOLLOW_UP = re.compile(
    rf"(follow(ed)?(up)?|fu|fup|surv(ival)?|{_ENDPOINTS})(time|in|{TIME_UNITS})+|followup|lenfol"
    rf"|(time|{TIME_UNITS})(of)?(follow(ed)?(up)?|fu|observed|surv(ival|ived)?"
    rf"|(to|until)({_ENDPOINTS}))|tte"
)
_TIME = re.compile(r"(time|t)\d?|t?stop|exit|surv(ival)?|os|pfs|dfs|rfs|efs")
_SPAN = re.compile(
    rf"[a-z]*time|{TIME_UNITS}|dur(ation|at)?|tenure|spell|period|followup|fu|mob|ttr"
    r"|zeit|[a-z]*dauer|tage|monate|temps|dur[eé]e|jours|mois|suivi|tiempo|tempo|d[ií]as|meses"
)
"""A word that may also name a laboratory value, a loan's term or a length of service."""
_UNITS = re.compile("time|days|weeks|months|years|yrs")
_FILLERS = ("in", "of", "on", "to", "at", "force", "book", "books", "risk", "study", "policy")
"""As in `months_in_force` and `time_at_risk`."""
_STATUS = re.compile(
    rf"(.*(stat(us)?|cens(or|ored)?|dead|died|alive|surviv|delta|{_ENDPOINTS})(ed|d)?|rel)(flag|ind)?\d?"
    r"|d\d|ereignis|statut|estado|evento|[eé]v[eé]nement"
)
_NO_EVENT = re.compile("cens|alive|living|surviv|^active|in.?force|^current")
_ENTRY = re.compile(r"t?start(time)?|entry(time)?")
FOLLOW_UP, SECOND_OUTCOME = "follow_up_ignored", "second_outcome"
_MOST_ROWS = 5000
_FEWEST_TIMES = 10
_MOST_ENDINGS = 4
_END_TOGETHER = "a follow-up time, since the rows with no event often end together"


def follow_up_disclosures(
    frame: pd.DataFrame, target: pd.Series, predictors: Collection[str], config: Config
) -> Iterator[Disclosure]:
    """`frame` is the training rows. Its excluded columns help to tell what the others are."""
    names = [*predictors, *config.exclude]
    columns = frame[[name for name in names if name not in config.keep]]
    time = config.follow_up
    if time is None and (times := likely_follow_up(columns, target)) and times[0].is_sure:
        time = times[0].name
        if time in predictors:
            yield _as_predictor(times[0])
        elif _is_uneven(frame[time], _as_flag(target)):
            text = (
                f"{time} seems to be the time for which each row was followed, and it differs "
                "widely. This model takes a row that was followed briefly for one that never had "
                f"the event. {_mend(time)} allows for that."
            )
            yield Disclosure("unequal_follow_up", "data", "caution", text)
    elif time is None and (flags := likely_status(columns, target)) and flags[0].is_sure:
        status = flags[0].name
        text = (
            f"{config.target} seems to be a follow-up time, and {status} the status at its end. "
            "This model takes a follow-up that was cut short for the whole time to the event. Set "
            f"`target: {quoted(status)}`, `family: cox` and `follow_up: {quoted(config.target)}`."
        )
        if status in predictors:
            text += f" If {status} is known from the start, say so under `keep`."
        yield Disclosure(FOLLOW_UP, "data", "serious" if status in predictors else "caution", text)
    if time is not None:
        others = other_endings(columns.drop(columns=time, errors="ignore"), frame[time])
        if late := [found for found in others if found.name in predictors]:
            what = listed([f"{found.name} seems to be {found.why}" for found in late])
            text = (
                f"{what}. What is learned during follow-up can't foretell the event, and makes "
                "performance and importance misleading. List such a column under `exclude`, or "
                "under `keep` if it is known from the start."
            )
            yield Disclosure(SECOND_OUTCOME, "data", "serious", text, tuple(f.name for f in late))


def _mend(time: str) -> str:
    return f"`family: cox` with `follow_up: {quoted(time)}`"


def _as_predictor(time: AtRisk) -> Disclosure:
    text = (
        f"{time.name} is used as a predictor, but it seems to be {time.why}. Such a time ends "
        "when the event happens, so performance and importance are misleading. Use "
        f"{_mend(time.name)}. If {time.name} is known from the start, list it under `keep`."
    )
    return Disclosure(FOLLOW_UP, "data", "serious", text, (time.name,))


def _is_uneven(times: pd.Series, event: pd.Series) -> bool:
    """Whether neither side of the outcome was followed for one length of time."""
    return all(times[event == side].quantile(0.1) < 0.8 * times.max() for side in (0, 1))


def likely_follow_up(frame: pd.DataFrame, status: pd.Series) -> list[AtRisk]:
    """Columns that end at the event, the likeliest first. `status` may be any target."""
    if not 2 <= status.nunique() <= (_MOST_ENDINGS if is_named(_STATUS, status.name) else 2):
        return []
    frame, event = _some_rows(frame, _as_flag(status))
    times = spans(frame).values()
    found = [sign for column in times if (sign := _follow_up(column, event))]
    if not found:
        return []
    flags = _flags(frame)
    if not is_named(_STATUS, event.name) and any(is_named(_STATUS, f.name) for f in flags):
        # The time belongs to that other column, and the target is one more fact about the row.
        found = [column for column in found if column.why == _END_TOGETHER]
    found.sort(key=lambda column: not column.is_sure)
    if not found or not found[0].is_sure:
        return found
    # Of two outcomes that were followed together, the shorter has the flag that fits it best.
    first = frame[found[0].name]
    twins = [first, *(column for column in times if _end_together(column, first))]
    longest = max(twins, key=pd.Series.mean)
    own = [column for column in twins if _status_of(column, longest, [event, *flags]) is event]
    name = max(own or twins, key=pd.Series.mean).name
    why = next((column.why for column in found if column.name == name), found[0].why)
    return [AtRisk(name, True, why), *(column for column in found if column.name != name)]


def _as_flag(status: pd.Series) -> pd.Series:
    """1 at the later of two values, such as 1 or "yes". Of more, 1 at all but the commonest."""
    values = status.dropna().unique()
    other = (
        min(values, key=lambda value: str(value).lower()) if len(values) == 2 else status.mode()[0]
    )
    return (status != other).astype(float).where(status.notna())


def _some_rows(frame: pd.DataFrame, event: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Evenly spaced rows of each class."""
    sides = (np.flatnonzero(event == value) for value in (0, 1))
    rows = np.sort(np.concatenate([side[:: 1 + len(side) // _MOST_ROWS] for side in sides]))
    return frame.iloc[rows].reset_index(drop=True), event.iloc[rows].reset_index(drop=True)


def _follow_up(column: pd.Series, event: pd.Series) -> AtRisk | None:
    name, known = column.name, ~np.isnan(column.to_numpy() + event.to_numpy())
    times, happened = column.to_numpy()[known], event.to_numpy()[known] == 1
    _, place, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(counts) < _FEWEST_TIMES or np.bincount(happened, minlength=2).min() < 5:
        return None
    # Follow-up starts near zero, as an age or a year does not. An index has even counts.
    middle = np.median(times)
    is_index = named_key(name) or (counts[:-1].min() > 1 and counts[:-1].var() < 0.3)
    if times.min() > min(0.25 * times.max(), 0.6 * middle) or is_index:
        return None
    is_status, span, at_end = is_named(_STATUS, event.name), _span(name), place == len(counts) - 1
    others, events = sorted((at_end[happened].mean(), at_end[~happened].mean()), reverse=True)
    if others >= (0.3 if span else 0.7) and events <= others / 7:
        return AtRisk(name, True, _END_TOGETHER)
    if is_named(_FOLLOW_UP, name):
        return AtRisk(name, True, "a follow-up time, by its name")
    # A term that was agreed in advance has a few round values.
    rest = np.sort(counts[:-1])
    if rest[-5:].sum() > min(0.5 + 5 / len(rest), 0.75) * rest.sum() or "age" in name_words(name):
        return None
    # The chance that a row with the event has a shorter time than a row without it.
    ranks = (np.cumsum(counts) - counts / 2)[place] / len(times)
    earlier = 0.5 + ranks[~happened].mean() - ranks[happened].mean()
    if re.search("cens|alive|surviv|status", event.name.lower()) and span:
        earlier = max(earlier, 1 - earlier)
    if is_status and earlier >= (1, 0.68, 0.6, 0)[span]:
        return AtRisk(name, True, "a follow-up time beside a status")
    is_spread = times.min() < 0.1 * middle < times.max() < 20 * middle
    if (
        is_spread
        and counts[0] < 0.1 * len(times)
        and earlier >= (0.75 if span or is_status else 0.85)
    ):
        why = "a follow-up time, since it is much shorter where the event happened"
        return AtRisk(name, bool(span) or is_status, why)
    return None


def _span(name: str) -> int:
    """How surely it names a time: 3 for `time` or `days`, 2 for `spell`, 1 for `days_sick`."""
    words = [word for word in name_words(name) if word not in _FILLERS]
    if is_named(_TIME, name) or _UNITS.fullmatch("".join(words)):
        return 3
    found = [bool(_SPAN.fullmatch(word)) for word in words]
    return any(found) + (bool(found) and all(found))


def _flags(frame: pd.DataFrame, most: int = 2) -> list[pd.Series]:
    return [column for _, column in frame.items() if 2 <= column.nunique() <= most]


def likely_status(frame: pd.DataFrame, target: pd.Series) -> list[AtRisk]:
    """Where the target is itself a follow-up time, the columns that say how it ended."""
    step = 1 + len(target) // (2 * _MOST_ROWS)
    frame, target = frame.iloc[::step], target.iloc[::step]
    if not spans(target.to_frame()):
        return []
    is_time = is_named(_FOLLOW_UP, target.name) or _span(target.name) > 0
    if not is_time and (target == target.max()).mean() < 0.1:
        return []
    found = []
    for flag in _flags(frame, 3):
        sign, is_status = _follow_up(target, _as_flag(flag)), is_named(_STATUS, flag.name)
        if sign and sign.is_sure and (is_status or sign.why == _END_TOGETHER):
            rivals = likely_follow_up(frame.drop(columns=flag.name).join(target), flag)
            is_other = not rivals or rivals[0].name != target.name
            why = "the status at the end of a follow-up time"
            found.append((is_other, AtRisk(flag.name, is_time or is_status, why)))
    return [column for _, column in sorted(found, key=lambda pair: (not pair[1].is_sure, pair[0]))]


def likely_event(status: pd.Series, times: pd.Series) -> tuple[str, str]:
    """Of a status's two labels, that of the event and that of censoring."""
    text = labels(status.dropna())
    first, last = in_order(text.unique())
    is_flag = are_coded([first, last]) or last.lower() == "yes"
    if len(alive := [label for label in (first, last) if _NO_EVENT.search(label.lower())]) == 1:
        is_last = alive == [first]
    elif is_flag and not _NO_EVENT.search(status.name.lower()):
        is_last = True
    else:
        # `censor` is 1 for the event in some tables, and for its absence in others.
        ranks = times[text.index].rank().groupby(text).mean()
        is_last = ranks[last] <= ranks[first]
    return (last, first) if is_last else (first, last)


def is_entry(name: str) -> bool:
    """Whether it is named like the time at which a row's follow-up begins."""
    return is_named(_ENTRY, name)


def other_endings(frame: pd.DataFrame, follow_up: pd.Series) -> list[AtRisk]:
    """Copies of a follow-up time, and the time and status of any outcome that was followed too."""
    step = 1 + len(follow_up) // (2 * _MOST_ROWS)
    return list(_other_endings(frame.iloc[::step], follow_up.iloc[::step]))


def _other_endings(frame: pd.DataFrame, follow_up: pd.Series) -> Iterator[AtRisk]:
    twins, flags, ranks = [], _flags(frame), follow_up.rank()
    for name, column in spans(frame).items():
        if _end_together(column, follow_up):
            twins.append(column)
            why = f"the time to another outcome, which often ends together with {follow_up.name}"
            yield AtRisk(name, True, why)
        elif column.nunique() >= 5 and column.rank().corr(ranks) >= 0.98:
            yield AtRisk(name, True, f"{follow_up.name} in another form")
        elif is_named(_FOLLOW_UP, name):
            yield AtRisk(name, True, "the time to another outcome, by its name")
    statuses = {
        flag.name for twin in twins if (flag := _status_of(twin, follow_up, flags)) is not None
    }
    for flag in flags:
        if flag.name in statuses or (twins and is_named(_STATUS, flag.name)):
            yield AtRisk(flag.name, True, "the status of another outcome")


def _end_together(one: pd.Series, other: pd.Series) -> bool:
    """Whether two columns are equal in many rows and at many values, far beyond chance."""
    if one is other or one.name == other.name:
        return False
    first, second = one.to_numpy(), other.to_numpy()
    same = first == second
    by_chance = (first == np.roll(second, len(second) // 3)).mean()
    if same.mean() < max(0.15, 2 * by_chance) or len(np.unique(first[same])) < _FEWEST_TIMES:
        # Where all follow-up stops on one day, that is the only time that many rows share.
        last = np.nanmax(second)
        if not (np.nanmax(first) == last and (first[second == last] == last).mean() > 0.3):
            return False
        if (second == last).mean() < 0.2 or len(np.unique(first)) < _FEWEST_TIMES:
            return False
    # One outcome can't be seen after the other has ended the follow-up.
    return bool(min((first < second).mean(), (first > second).mean()) <= 0.02)


def _status_of(shorter: pd.Series, longer: pd.Series, flags: list[pd.Series]) -> pd.Series | None:
    """The flag that best tells in which rows one time stops before the other."""
    stops = (shorter < longer).astype(float)
    if stops.nunique() < 2:
        return None
    fits = np.nan_to_num([abs(_as_flag(flag).corr(stops)) for flag in flags])
    return flags[int(fits.argmax())] if len(fits) and fits.max() >= 0.35 else None
