"""The flow of rows from a table to the analysis, with each reason for leaving."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.sample import Sample
from modeldossier.study.outcome import target_column
from modeldossier.study.ranges import within_range
from modeldossier.study.rows import meets_rule, rule_in_words

COLUMNS = ["sample", "step", "kind", "text", "rows", "events"]
DEVELOPMENT = "development"


def flow_table(
    name: str,
    frame: pd.DataFrame,
    parts: Mapping[str, Sample],
    config: Config,
    has_events: bool,
    repeated: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row that has several reasons to leave is counted under the first.

    `parts` are the samples that the rows end in, and `repeated` marks an external table's rows that
    the development table has too.
    """
    used = frame.index.isin(np.concatenate([part.rows for part in parts.values()]))
    steps: list[tuple[object, ...]] = [("read", "total", "Rows in the table", len(frame), None)]
    waiting = ~used
    for step, text, leaves in _reasons(frame, config, repeated):
        if count := int((waiting & leaves).sum()):
            steps.append((step, "left_out", text, count, None))
        waiting &= ~leaves
    if waiting.any():
        steps.append(("other", "left_out", "a reason in the disclosures", waiting.sum(), None))
    events = {
        side: int(part.people @ (part.y[:, 0] > 0)) if has_events else None
        for side, part in parts.items()
    }
    total = sum(filter(None, events.values())) if has_events else None
    is_counted = bool(config.counts or config.trials)
    steps.append(("used", "total", "Rows analysed", used.sum(), None if is_counted else total))
    if is_counted:
        people = sum(part.size for part in parts.values())
        text = f"{'Trials' if config.trials else 'Rows'} that those stand for"
        steps.append(("counted", "total", text, people, total))
    if len(parts) > 1:
        words = {"train": "Training rows", "test": "Test rows"}
        steps += [(side, "part", words[side], p.size, events[side]) for side, p in parts.items()]
    table = pd.DataFrame([(name, *step) for step in steps], columns=COLUMNS)
    return table.astype({"rows": int, "events": "Int64"})


def _reasons(
    frame: pd.DataFrame, config: Config, repeated: np.ndarray | None
) -> Iterator[tuple[str, str, np.ndarray]]:
    """In the order in which a run applies them."""
    chosen = np.ones(len(frame), dtype=bool)
    for column, rule in config.rows.items():
        meets = meets_rule(frame[column], rule)
        chosen &= meets
        yield "not_selected", f"fails the condition that {column} is {rule_in_words(rule)}", ~meets
    target = target_column(frame, config)
    yield "no_outcome", f"{config.target} is missing", target.isna().to_numpy()
    outside = within_range(target[chosen], config)[0].isna().reindex(frame.index, fill_value=False)
    yield "outcome_outside_range", f"{config.target} is outside its range", outside.to_numpy()
    if name := config.follow_up:
        yield "no_follow_up", f"{name} is missing", frame[name].isna().to_numpy()
    for key in ("weights", "counts", "trials"):
        if name := getattr(config, key):
            zero = pd.to_numeric(frame[name].astype(object), errors="coerce") == 0
            yield f"zero_{key}", f"{name} is zero", zero.to_numpy()
    if repeated is not None:
        yield "in_development", "also in the development table", repeated
