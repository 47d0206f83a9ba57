"""`dossier status`: the inventory of an output folder's models. It changes nothing."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from modeldossier.commands.attempts import Attempt, last_attempt
from modeldossier.config.refresh import RefreshOptions
from modeldossier.config.schema import Config
from modeldossier.errors import DossierError, InputError
from modeldossier.refresh.choice import approval_of, find_approved
from modeldossier.refresh.lineage import Entry, members, newest_first, read_history
from modeldossier.seal.approval import in_words
from modeldossier.seal.manifest import require_files, require_seal
from modeldossier.seal.names import name_key
from modeldossier.workflow.claims import claims, live_config

Facts = dict[str, Any]
_RESULTS = {
    "no_action": "no action",
    "review": "review needed",
    "invalid": "FAILED (bad input)",
    "failed": "FAILED",
    "running": "running now",
}


def inventory(out: Path) -> Facts:
    """`models` by name, then those without one, and `notes` on the folder as a whole."""
    history = read_history(out)
    given = [*claims(out), *(entry.name for entry in history.entries if entry.name)]
    names = {name_key(name): name for name in given}
    if not (names or (out / "history").is_dir()):
        raise InputError(f"{out} holds no dossiers. Name the output folder of a run.")
    models, placed = [], set()
    for _, name in sorted(names.items()):
        config = live_config(out, name)
        ours, attempt = members(history.entries, name, config), last_attempt(out, name)
        placed |= set(ours)
        models += [_model(out, name, ours, config, attempt)] if ours or attempt else []
    unnamed: dict[str, list[Entry]] = {}
    for entry in history.entries:
        if entry not in placed:
            unnamed.setdefault(entry.design, []).append(entry)
    models += [_model(out, None, ours, None, None) for ours in unnamed.values()]
    return {"models": models, "notes": history.damaged + history.strays}


def _model(
    out: Path, name: str | None, ours: list[Entry], config: Config | None, attempt: Attempt | None
) -> Facts:
    newest = newest_first(out, name, ours)
    latest = next(iter(newest), None)
    known = config or (latest.config if latest else None)
    options = known.refresh if known else RefreshOptions()
    if not config:  # A dossier has only the file names of the lists of keys.
        options = options.model_copy(update={"signers": None, "revoked": None})
    approved, notes, exceptions, about = None, [], [], known
    try:
        search = find_approved(ours, options)
        notes += search.notes
        if search.approved:
            require_seal(search.approved.path)
            facts = approval_of(search.approved.path, options).facts()
            approved = _located(search.approved) | facts
        if subject := search.approved or latest:
            exceptions, about = list(_exceptions(subject)), subject.config
    except DossierError as error:
        notes.append(str(error))
    last = _last_refresh(newest, attempt or _unrecorded(out, newest))
    if last and last["baseline"] and approved and last["baseline"]["id"] != approved["id"]:
        notes.append("The last refresh did not judge the dossier that is approved now.")
    return {
        "name": name,
        "target": known.target if known else None,
        **({"subject": about.subject} if about and about.subject in about.models else {}),
        "latest": _located(latest) if latest else None,
        "approved": approved,
        "last_refresh": last,
        "exceptions": exceptions,
        "notes": notes,
    }


def _located(entry: Entry) -> Facts:
    made, table = entry.manifest["created"], entry.manifest["data"]["name"]
    return {"id": entry.id, "created": made, "table": table, "path": f"history/{entry.path.name}"}


def _unrecorded(out: Path, newest: Sequence[Entry]) -> Attempt | None:
    """Without a record, as in a folder of the first release, the dossiers and rejected/ tell."""
    last = next((entry for entry in newest if entry.refresh), None)
    attempts = []
    for path in (out / "rejected").glob("*/refresh.json"):
        with suppress(ValueError, KeyError, TypeError):
            refused = json.loads(path.read_bytes())
            # One that never read its table may have been any unnamed model's.
            baseline = (refused["baseline"] or {}).get("id")
            if any(e.name == refused.get("name") and baseline in (None, e.id) for e in newest):
                attempts.append(Attempt("invalid", refused["created"], refused["reasons"]))
    if last:
        attempts.append(Attempt("no_action", last.manifest["created"], dossier=last.id))
    return max(attempts, key=lambda attempt: str(attempt.date), default=None)


def _last_refresh(ours: Sequence[Entry], attempt: Attempt | None) -> Facts | None:
    """A result that a dossier holds is read from there, under its seal."""
    if attempt is None:
        return None
    facts = asdict(attempt) | {"reasons": list(attempt.reasons), "baseline": None}
    if attempt.dossier is None:
        return facts
    try:
        entry = next((entry for entry in ours if entry.id == attempt.dossier), None)
        if entry is None:
            raise DossierError(f"Its dossier, {attempt.dossier}, is no longer in the history.")
        require_files(entry.path, ["refresh.json"])
    except DossierError as error:
        return facts | {"result": "failed", "reasons": [str(error)]}
    sealed = json.loads((entry.path / "refresh.json").read_bytes())
    baseline = {key: value for key, value in entry.refresh["baseline"].items() if key != "sha256"}
    return facts | {"result": sealed["status"], "reasons": sealed["reasons"], "baseline": baseline}


def _exceptions(entry: Entry) -> Iterator[Facts]:
    """Those of the report's first page: failed checks, and serious disclosures."""
    require_files(entry.path, ["tables/checks.csv", "tables/disclosures.csv"])
    responses = entry.config.report.responses if entry.config else {}
    found = [
        (row["check"], f"The check {row['check']} failed.")
        for row in _rows(entry, "checks")
        if row["status"] == "fail"
    ]
    found += [
        (row["code"], row["text"].removeprefix("'"))
        for row in _rows(entry, "disclosures")
        if row["severity"] == "serious"
    ]
    for code, text in found:
        yield {"dossier": entry.id, "code": code, "text": text, "response": responses.get(code)}


def _rows(entry: Entry, table: str) -> list[dict[str, str]]:
    with (entry.path / "tables" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def as_text(found: Mapping[str, Any]) -> str:
    blocks = ["\n".join(_lines(model)) for model in found["models"]]
    return "\n\n".join([*blocks, *found["notes"]]) or "The folder holds no model."


def _lines(model: Mapping[str, Any]) -> Iterator[str]:
    approved, last, latest = model["approved"], model["last_refresh"], model["latest"]
    yield f"{model['name'] or '(no name)'}: a model of {model['target'] or 'an unknown target'}"
    if "subject" in model:
        yield f"  Subject: the authors' own model {model['subject']}"
    if approved:
        yield f"  Approved: dossier {approved['id']} ({in_words(approved)})"
        yield from (_item(f"Condition: {note}") for note in approved["conditions"])
    else:
        yield "  Approved: none"
    if latest:
        made = f"made on {latest['created'][:10]} from {latest['table']}"
        yield f"  Latest: dossier {latest['id']}, {made}"
    if last:
        when = f", on {last['date'][:10]}" if last["date"] else ""
        yield f"  Last refresh: {_RESULTS[last['result']]}{when}"
        if last["repeated"]:
            yield _item("Nothing had changed since the refresh before it. Has the feed stopped?")
        yield from map(_item, last["reasons"])
        if baseline := last["baseline"]:
            yield _item(f"It judged dossier {baseline['id']} (then {in_words(baseline)}).")
    else:
        yield "  Last refresh: none"
    if exceptions := model["exceptions"]:
        yield f"  Open exceptions, in dossier {exceptions[0]['dossier']}: {len(exceptions)}"
        for found in exceptions:
            yield _item(found["text"] + " The authors have responded." * bool(found["response"]))
    else:
        yield "  Open exceptions: none found"
    yield from (f"  Note: {note}".replace("\n", "\n    ") for note in model["notes"])


def _item(text: str) -> str:
    return f"    - {text}".replace("\n", "\n      ")
