"""Find the baseline's subject among this run's models, and say what has changed about it.

A refresh runs only the models that the current config names, and nothing that came with a dossier.
So the baseline's subject is at hand only if one of them has the same files and the same settings.
"""

from collections.abc import Iterator, Sequence

import pandas as pd

from modeldossier.findings.in_sample import IN_SAMPLE
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.models.own.model import OwnModel
from modeldossier.reading.table import Table
from modeldossier.refresh.feed import Finding
from modeldossier.refresh.own_models import Models
from modeldossier.refresh.watched import Watched
from modeldossier.refresh.watched_own import WatchedOwn
from modeldossier.wording import listed


def watch(
    file: ModelFile,
    model: OwnModel | None,
    typed: pd.DataFrame,
    table: Table,
    classes: tuple[str, ...],
) -> Watched:
    """`model` is the subject that `file` names, if it names one and that is at hand."""
    if "subject" not in file:
        return Watched(file)
    if model and model.family.per_class and set(classes) != set(file["classes"]):
        model = None
    return WatchedOwn(file, model, typed, table.as_written(typed.index.to_numpy()), classes)


def without_lost_columns(file: ModelFile, frame: pd.DataFrame) -> tuple[ModelFile, list[str]]:
    """The GLM of a dossier that is about another model is not run, so it needs no column."""
    if "subject" not in file:
        return file, []
    entries = file["predictors"]
    kept = [e for e in entries if all(name in frame for name in e.get("inputs", [e["name"]]))]
    lost = [e["name"] for e in entries if "inputs" not in e and e["name"] not in frame]
    return file | {"predictors": kept}, lost


def subject_findings(
    old: Models, new: Models, watched: Watched, lost: Sequence[str]
) -> Iterator[Finding]:
    name = old.subject
    if new.subject != (new.same_as(old, name) or name if name in old.options else name):
        text = (
            f"The subject has changed from {name} to {new.subject}. This refresh is about {name}, "
            "which is the baseline's. To make the change, sign a dossier about the new subject."
        )
        yield "subject", True, text
    if not watched.is_at_hand:
        text = (
            f"{_change(old, new, name)} So the baseline's subject could not be run, and only the "
            "drift of its columns was measured. To have it judged, keep it under `models`, by any "
            "name. To replace it, sign a dossier about the new one."
        )
        yield "subject_changed", True, text
    further = watched.file.get("subject", {}).get("further", ())
    if lost := [*lost, *(e["name"] for e in further if e["name"] not in watched.entries)]:
        text = f"The table no longer has {listed(lost)} as the baseline's table had it."
        yield "column_lost", True, text
    for other in (other for other in old.options if other != name):
        if other in new.options and new.same_as(old, other) is None:
            text = f"{_change(old, new, other)} That model was not the baseline's subject."
            yield "model_changed", False, text


def _change(old: Models, new: Models, name: str) -> str:
    if name not in new.options:
        return f"The config no longer has the model {name}."
    was, now = old.hashes(name), new.hashes(name)
    if key := next((key for key in was if was[key] != now.get(key, was[key])), None):
        file = new.attachments[f"models.{name}.{key}"]["name"]
        return (
            f"The model {name} has changed: the SHA-256 of {file} began {was[key][:8]}, and now "
            f"begins {now[key][:8]}."
        )
    return f"The model {name} has changed in its settings, or in which files it has."


def fitting_notes(old: Models, new: Models, performance: pd.DataFrame) -> Iterator[str]:
    """What the rows that the subject was fitted on mean for this refresh.

    `performance` is the baseline's.
    """
    if ((performance["model"] == old.subject) & (performance["sample"] == IN_SAMPLE)).any():
        yield (
            f"The baseline's figures for {old.subject} were not held out, so some decline on new "
            "rows is to be expected."
        )
    now = new.options.get(old.subject, {})
    if now.get("column") and now["fitted_on"] == "all_rows":
        yield (
            f"The config says that {old.subject} was fitted on all rows. If that includes the new "
            "ones, its results on them are too good."
        )
    for name, options in new.options.items():
        was = old.options.get(name, {}).get("fitted_on")
        if (was, options["fitted_on"]) == ("train", "some_rows"):
            yield (
                f"{name} was fitted on the baseline's training rows, and the test rows have been "
                "drawn again. So outside this section its figures are not called held out. An "
                "`id`, or a `split` by time or by column, keeps each row on its side."
            )
