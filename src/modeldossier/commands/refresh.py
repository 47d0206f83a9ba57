"""`dossier refresh`: the same workflow, planned with a baseline, and what becomes of a refusal."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from modeldossier.commands.attempts import Attempt, attempting, failure, record, waiting
from modeldossier.config.load import load_out
from modeldossier.config.schema import Config
from modeldossier.errors import DossierError, InputError
from modeldossier.refresh.baselines import describe_baseline, gather
from modeldossier.refresh.choice import (
    approval_of,
    default_baseline,
    find_approved,
    require_no_doubt,
    require_usable,
)
from modeldossier.refresh.lineage import Entry, is_settled, members, read_history
from modeldossier.refresh.own_models import as_fitted
from modeldossier.seal.approval import in_words
from modeldossier.seal.files import write_json
from modeldossier.seal.manifest import read_manifest
from modeldossier.seal.publish import publish
from modeldossier.wording import listed
from modeldossier.workflow.claims import (
    claim_name,
    claims,
    is_named_by_stem,
    latest_entry,
    live_config,
    moved_latest,
)
from modeldossier.workflow.launch import run_plan
from modeldossier.workflow.lock import lock_run
from modeldossier.workflow.plan import DEFAULT_OUT, Plan, make_plan, now

RESULT = "refresh.json"
EXIT_CODES = {"no_action": 0, "invalid": InputError.exit_code, "review": 3}
Tell = Callable[[str], None]


@dataclass(frozen=True)
class Refreshed:
    folder: Path
    """The dossier, or for an invalid refresh its folder under rejected/."""
    repeated: bool = False
    """Nothing had changed, so this is the last refresh's result."""

    @property
    def result(self) -> dict[str, Any]:
        return json.loads((self.folder / RESULT).read_bytes())

    def attempt(self) -> Attempt:
        status, reasons = self.result["status"], self.result["reasons"]
        dossier = None if status == "invalid" else self.folder.name
        return Attempt(status, now(), reasons, dossier, self.repeated)

    def summary(self) -> list[str]:
        """The lines that a scheduled job's mail or journal holds."""
        result = self.result
        if result["status"] == "invalid":
            kept = f"Earlier results are unchanged. This is recorded in {self.folder / RESULT}"
            return [f"Refresh: invalid. {' '.join(result['reasons'])}", kept]
        baseline, review = result["baseline"], result["status"] == "review"
        of = f", of the model {baseline['name']!r}" if baseline.get("name") else ""
        return [
            f"Refresh: {'review needed' if review else 'no action'}.",
            *(
                ["Nothing has changed since the last refresh, so this is its result."]
                * self.repeated
            ),
            *(f"- {reason}" for reason in result["reasons"]),
            f"The baseline is dossier {baseline['id']}{of} ({in_words(baseline)}). "
            + (f"Its subject is the {result['subject']['label']}. " if "subject" in result else "")
            + "A refresh approves no refit.",
            *(f"A condition of its approval: {note}" for note in baseline.get("conditions", ())),
        ]


def refresh_workflow(
    config: Config,
    out: Path,
    *,
    baseline: Path | None = None,
    cores: int | None = None,
    arguments: Sequence[str] = (),
    progress: Callable[[str], None] | None = None,
    file: Path | None = None,
    tell: Tell = lambda note: None,
) -> Refreshed | None:
    """As `run_workflow`. For a model with no dossier, it first makes one to be the baseline."""
    assert config.name, "load_config names every config"
    with waiting(out, config.name):
        lock = lock_run(out)
    with lock:
        claim_name(out, config, file)
        before = latest_entry(out)
        run = partial(_run, name=config.name, out=out, lock=lock, arguments=arguments)
        run = partial(run, cores=cores, progress=progress)
        with attempting(out, config.name) as outcome:
            try:
                chosen = choose_baseline(config, out, baseline, file, tell)
            except InputError as error:
                made: Refreshed | None = _reject(out, config.name, error, None)
            else:
                made = _refresh(config, out, chosen, run)
            outcome += [made.attempt()] if made else []
        for note in moved_latest(before, out):
            tell(note)
    return made


def record_unloaded(file: Path, out: Path | None, error: InputError) -> None:
    """A config that can't be loaded has failed its refresh too, if its model can be found."""
    with suppress(OSError):
        out = (out or load_out(file) or DEFAULT_OUT).expanduser()
        for name, claimed in claims(out).items():
            if claimed == file.parent.resolve() / file.name:
                record(out, name, failure(error))


def choose_baseline(
    config: Config, out: Path, given: Path | None, file: Path | None, tell: Tell
) -> Path | None:
    """The baseline, or None for a model that has no dossier yet."""
    history = read_history(out)
    for note in history.strays:
        tell(note)
    if given:
        read_manifest(given)
        return given.resolve()
    if history.damaged:
        raise DossierError("\n".join(history.damaged))
    ours = members(history.entries, config.name, config)
    search = find_approved(ours, config.refresh)
    if not (search.approved or is_settled(ours, config.name)):
        require_no_doubt(history.entries, ours, config)
        if all(entry.name for entry in ours):
            _check_new_model(history.entries, config, out, file, tell)
    if not ours:
        return None
    chosen = default_baseline(ours, search)
    for note in search.notes:
        tell(note)
    return chosen.path.resolve()


def _check_new_model(
    entries: Sequence[Entry], config: Config, out: Path, file: Path | None, tell: Tell
) -> None:
    """A renamed config would start afresh, and leave the approved model unwatched."""
    latest = {entry.name: entry for entry in entries if not entry.is_named(config.name)}
    alike = {
        name: entry.config
        for name, entry in latest.items()
        if name and entry.config and entry.config.target == config.target
    }
    table = Path(config.data.name) if isinstance(config.data, Path) else config.data
    for name, other in alike.items():
        if other.data == table and file and is_named_by_stem(file) and not live_config(out, name):
            raise InputError(
                f"{file.name} may be the renamed config of the model {name!r}, which has the same "
                f"table and target, and whose config is gone. Add a `name` to {file.name}: "
                f"{name!r} to go on with that model, or a new one to start another."
            )
    if alike:
        tell(
            f"{config.name!r} is a new model in this folder, with a baseline of its own. If it is "
            f"the same as one that has this target ({listed(list(map(repr, alike)))}), give that "
            "as the config's `name`."
        )


def _refresh(
    config: Config, out: Path, baseline: Path | None, run: Callable[..., Refreshed | None]
) -> Refreshed | None:
    if baseline is None:
        first = run(lambda: make_plan(config, out))
        if first is None or first.folder.parent.name != "history":
            return first
        baseline = first.folder.resolve()

    def plan(baseline: Path = baseline) -> Plan:
        approval = approval_of(baseline, config.refresh)
        about = describe_baseline(baseline, approval)
        require_usable(baseline, approval)
        compare = partial(gather, config=config, baseline=baseline, about=about, today=now())
        return make_plan(config, out, compare=compare, revise=partial(as_fitted, baseline=baseline))

    return run(plan)


def _run(
    planner: Callable[[], Plan],
    *,
    name: str,
    out: Path,
    lock: IO[str],
    arguments: Sequence[str],
    **how: Any,
) -> Refreshed | None:
    try:
        plan = planner()
    except InputError as error:
        return _reject(out, name, error, None)
    sealed = out / "history" / plan.id
    if sealed.exists() and not arguments:
        publish([], plan.config_text, plan.provenance, out)  # Checks it, and points `latest` at it.
        return Refreshed(sealed, repeated=True)
    try:
        dossier = run_plan(plan, out, lock, arguments=arguments, **how)
    except InputError as error:
        if not isinstance(plan.failure(), InputError):
            raise  # Not the table's fault, but that of Snakemake's arguments.
        return _reject(out, name, error, plan)
    return Refreshed(dossier) if dossier else None


def _reject(out: Path, name: str, error: InputError, plan: Plan | None) -> Refreshed:
    folder = out / "rejected" / (plan.id if plan else "unread")
    facts = plan.provenance if plan else {}
    result = {
        "status": "invalid",
        "name": name,
        "reasons": [str(error)],
        "created": facts.get("created") or now(),
        "data": facts.get("data"),
        "baseline": facts.get("refresh", {}).get("baseline"),
    }
    write_json(result, folder / RESULT)
    return Refreshed(folder)
