"""The `dossier` command. Each subcommand imports only what it needs, so that all start fast."""

import argparse
import csv
import json
import re
import signal
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO, TypeVar

from modeldossier.errors import DossierError, InputError
from modeldossier.locations import DEMO, ROOT
from modeldossier.seal.signatures import APPROVED, DECISIONS

Made = TypeVar("Made")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    cut = words.index("--") if "--" in words else len(words)
    parser = _parser()
    options = parser.parse_args(words[:cut])
    if words[cut + 1 :] and "snakemake" not in options:
        parser.error("this command takes nothing after --")
    options.snakemake = words[cut + 1 :]
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return options.command(options) or 0
    except DossierError as error:
        _say(str(error), file=sys.stderr)
        return error.exit_code
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        _say(f"{error.strerror or error}{where}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        _say("Stopped. Earlier results are unchanged.", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, before)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dossier",
        description="Audited reports on which predictors matter, and which conclusions hold.",
        epilog="Exit codes: 0 done; 1 failed, or did not verify; 2 bad input or config; "
        "3 a refresh needs review.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, action: Callable[..., int | None]) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
        added.set_defaults(command=action)
        return added

    run = command("run", _run)
    run.add_argument("config", type=Path, nargs="?", default=DEMO, help="default: the demo")
    _add_run_options(run)

    refresh = command("refresh", _refresh)
    refresh.add_argument("config", type=Path)
    refresh.add_argument(
        "--baseline",
        type=Path,
        metavar="DOSSIER",
        help="default: the model's latest approved dossier in OUT, else its first",
    )
    _add_run_options(refresh)

    init = command("init", _init)
    init.add_argument("table", type=Path)
    init.add_argument("--target", required=True, metavar="COLUMN", help="the outcome")

    score = command("score", _score)
    score.add_argument("dossier", type=Path)
    score.add_argument("table", type=Path)
    score.add_argument(
        "--output", type=Path, required=True, metavar="FILE", help="CSV, TSV, Parquet or .xlsx"
    )
    for flag, purpose in (
        ("--keep", "copy this column into the output; may be repeated"),
        ("--allow", "score and flag the rows although this column does not fit the model"),
    ):
        score.add_argument(flag, action="append", default=[], metavar="COLUMN", help=purpose)
    score.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="name up to N predictors that most raise each row's prediction",
    )
    score.add_argument("--lowering", action="store_true", help="name those that lower it instead")
    score.add_argument("--config", type=Path, help="a config whose `table` says how to read TABLE")

    export = command("export", _export)
    export.add_argument("dossier", type=Path)
    export.add_argument("--to", required=True, choices=("sql", "xlsx"))
    export.add_argument("--output", type=Path, required=True, metavar="FILE")
    export.add_argument("--dialect", choices=("sqlite", "postgresql"), help="for SQL")
    export.add_argument("--table", metavar="NAME", help="for SQL: the table or view to score")
    export.add_argument("--schema", metavar="NAME", help="for SQL: that table's schema")

    for added in (score, export):
        added.add_argument("--model", metavar="NAME", help="default: the dossier's subject")

    verify = command("verify", _verify)
    verify.add_argument("dossier", type=Path)
    verify.add_argument("--replay", action="store_true", help="recompute everything, and compare")
    verify.add_argument(
        "--data", type=Path, metavar="TABLE", help="the table that it was made from"
    )
    verify.add_argument(
        "--files",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="for a replay: another of its input files, such as a model, or a folder of them",
    )
    verify.add_argument(
        "--run-code", action="store_true", help="let a replay run the authors' Python function"
    )
    verify.add_argument(
        "--signers",
        "--allowed-signers",
        type=Path,
        metavar="FILE",
        help="OpenSSH's allowed signers",
    )
    verify.add_argument("--revoked", type=Path, metavar="FILE", help="keys that no longer count")
    verify.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="ROLE",
        help="a role that must have approved, with a key of its own",
    )
    verify.add_argument("--cores", type=_cores, metavar="N", help="for a replay; default: all")

    sign = command("sign", _sign)
    sign.add_argument("dossier", type=Path)
    sign.add_argument("--key", type=Path, required=True, help="an OpenSSH key")
    sign.add_argument("--role", required=True, help="such as owner or validator")
    sign.add_argument("--decision", choices=DECISIONS, default=APPROVED, help="default: approved")
    sign.add_argument("--note", default="", help="the conditions or the reason; it is signed too")

    status, prune = command("status", _status), command("prune", _prune)
    for added in (status, prune):
        added.add_argument("out", type=Path, nargs="?", default="results", help="default: results")
    status.add_argument("--json", action="store_true", help="print JSON")
    prune.add_argument("--delete", action="store_true", help="remove them; default: only list them")
    return parser


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="default: the config's `out`, or results")
    parser.add_argument("--cores", type=_cores, metavar="N", help="default: all")
    parser.add_argument("--slurm", action="store_true", help="submit the jobs to Slurm")
    parser.add_argument("--verbose", action="store_true", help="show Snakemake's own output")
    parser.epilog = "Arguments after -- go to Snakemake, which then shows its own output."
    parser.set_defaults(snakemake=[])


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"modeldossier {version('modeldossier')}")
        parser.exit()


def _cores(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def _start(
    options: argparse.Namespace,
    workflow: Callable[..., Made],
    on_bad_config: Callable[[InputError], None] = lambda error: None,
) -> tuple[Made, Path, list[str]]:
    """Return what the workflow made, the output folder, and what the workflow had to tell."""
    from modeldossier.config.load import load_config
    from modeldossier.workflow.plan import output_folder

    try:
        config = load_config(options.config)
    except InputError as error:
        on_bad_config(error)
        raise
    notes: list[str] = []
    out = output_folder(config, options.out)
    profile = ["--profile", str(ROOT / "config" / "slurm")] if options.slurm else []
    made = workflow(
        config,
        out,
        cores=options.cores,
        arguments=[*profile, *options.snakemake],
        progress=None if options.verbose or options.snakemake else _progress(),
        file=options.config,
        tell=notes.append,
    )
    return made, out, notes


def _run(options: argparse.Namespace) -> None:
    """Make a dossier from a config."""
    from modeldossier.workflow.launch import run_workflow

    dossier, out, notes = _start(options, run_workflow)
    if dossier:
        with (dossier / "tables" / "findings.csv").open(encoding="utf-8", newline="") as file:
            findings = [row["text"].removeprefix("'") for row in csv.DictReader(file)]
        _close(["", *(f"- {text}" for text in findings), *notes], dossier, out, options)


def _refresh(options: argparse.Namespace) -> int:
    """Run on new data, and say whether the approved model needs a review."""
    from modeldossier.commands.refresh import EXIT_CODES, record_unloaded, refresh_workflow

    refreshed, out, notes = _start(
        options,
        partial(refresh_workflow, baseline=options.baseline),
        partial(record_unloaded, options.config, options.out),
    )
    if refreshed is None:
        return 0
    if refreshed.result["status"] == "invalid":
        _say("\n".join(refreshed.summary() + notes), file=sys.stderr)
    else:
        _close(refreshed.summary() + notes, refreshed.folder, out, options)
    return EXIT_CODES[refreshed.result["status"]]


def _close(lines: list[str], dossier: Path, out: Path, options: argparse.Namespace) -> None:
    from modeldossier.seal.manifest import read_manifest
    from modeldossier.seal.names import MODELS, model_folder

    name = read_manifest(dossier)["name"]
    out = out.relative_to(Path.cwd()) if out.is_relative_to(Path.cwd()) else out
    # Among several models, OUT/latest may be another's by the time that this is read.
    is_shared = len(list((out / MODELS).glob("*/latest"))) > 1
    latest = (model_folder(out, name) if is_shared else out) / "latest"
    reports = [f"report.{kind}" for kind in ("html", "pdf", "docx")]
    paths = [f"Report: {latest / report}" for report in reports if (dossier / report).exists()]
    # Snakemake may have been asked for a graph, which is all that stdout should then hold.
    file = sys.stderr if options.snakemake else sys.stdout
    _say("\n".join([*lines, "", f"Model: {name}", f"Dossier {dossier.name}", *paths]), file=file)


def _init(options: argparse.Namespace) -> None:
    """Print a commented config for a table."""
    from modeldossier.commands.init import starter_config

    print(starter_config(options.table, options.target), end="")


def _score(options: argparse.Namespace) -> None:
    """Predict for each row of a table, from the dossier's model.json."""
    from modeldossier.commands.score import score_file
    from modeldossier.config.load import load_reading
    from modeldossier.config.table import TableOptions

    reading = load_reading(options.config) if options.config else TableOptions()
    files = options.dossier, options.table, options.output
    asked = {"reasons": options.reasons, "lowering": options.lowering}
    for note in score_file(*files, reading, options.keep, options.allow, options.model, **asked):
        _say(note, file=sys.stderr)


def _export(options: argparse.Namespace) -> None:
    """Write the dossier's model as one SQL query, or as a workbook with a calculator."""
    from modeldossier.commands.export import export_model

    sql = {key: getattr(options, key) for key in ("dialect", "table", "schema")}
    export_model(options.dossier, options.to, options.output, name=options.model, **sql)


def _verify(options: argparse.Namespace) -> None:
    """Check a dossier's seal and signatures."""
    from modeldossier.seal.verify import verify

    dossier, data = options.dossier, options.data
    keys = {"signers": options.signers, "revoked": options.revoked}
    for line in verify(dossier, **keys, roles=options.require, data=data):
        _say(line, file=sys.stdout)
    if options.replay:
        from modeldossier.commands.replay import replay

        given = {
            "files": [path.expanduser() for path in options.files],
            "run_code": options.run_code,
        }
        verdict = replay(dossier, data=data, cores=options.cores, progress=_progress(), **given)
        _say(verdict, file=sys.stdout)


def _sign(options: argparse.Namespace) -> None:
    """Add your sign-off to a dossier."""
    from modeldossier.seal.manifest import read_manifest
    from modeldossier.seal.signatures import sign

    file = sign(options.dossier, options.key, options.role, options.decision, options.note)
    signed = read_manifest(file.parents[1])
    of = f" of the model {signed['name']!r}" if "name" in signed else ""
    decision = options.decision.replace("-", " ")
    _say(f"Wrote {file}\nYour decision on dossier {signed['id']}{of}: {decision}.", file=sys.stdout)


def _status(options: argparse.Namespace) -> None:
    """List each model in an output folder, with its approval and its last refresh."""
    from modeldossier.commands.status import as_text, inventory

    found = inventory(options.out.expanduser())
    _say(json.dumps(found, indent=2) if options.json else as_text(found), file=sys.stdout)


def _prune(options: argparse.Namespace) -> None:
    """List, or remove, the private snapshots that no dossier in the history needs."""
    from modeldossier.commands.prune import prune

    _say("\n".join(prune(options.out.expanduser(), delete=options.delete)), file=sys.stdout)


def _progress() -> Callable[[str], None]:
    start = time.monotonic()
    return lambda stage: _say(f"{time.monotonic() - start:5.1f} s  {stage}", file=sys.stderr)


def _say(text: str, *, file: TextIO) -> None:
    """Print text that may quote a table or a dossier, with no control code for the terminal."""
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text), file=file, flush=True)
