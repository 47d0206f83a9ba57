"""Write a dossier's model as SQL or as a workbook, from its model.json."""

from pathlib import Path

from modeldossier.commands.score import check_output
from modeldossier.commands.score_output import whole_file
from modeldossier.contract.model_file import model_file_in, open_model
from modeldossier.errors import InputError
from modeldossier.rating.calculator import write_calculator
from modeldossier.rating.dialects import DIALECTS
from modeldossier.rating.sql import select
from modeldossier.rating.tariff import unknown_kinds
from modeldossier.wording import listed


def export_model(
    dossier: Path,
    to: str,
    output: Path,
    *,
    dialect: str | None = None,
    table: str | None = None,
    schema: str | None = None,
    name: str | None = None,
) -> None:
    model_file = model_file_in(dossier)
    model = open_model(model_file, name)
    check_output(output, model_file)
    if kinds := unknown_kinds(model):
        raise InputError(
            f"The model has terms of the kind {listed(kinds)}, which can't be written as a rating "
            "table. Use `dossier score` for its predictions."
        )
    if to == "xlsx":
        if dialect or table or schema:
            raise InputError("--dialect, --table and --schema are for --to sql. Leave them out.")
        if output.suffix.lower() != ".xlsx":
            raise InputError(f"Excel would not open {output.name}. End its name in .xlsx.")
        with whole_file(output) as draft:
            write_calculator(model, draft)
    elif to == "sql":
        if dialect not in DIALECTS:
            raise InputError(f"--to sql needs a --dialect: {' or '.join(DIALECTS)}.")
        if not table:
            raise InputError("--to sql needs --table, the name of the table or view to score.")
        text = select(model, DIALECTS[dialect], [*filter(None, [schema]), table])
        with whole_file(output) as draft:
            draft.write_bytes(text.encode())
    else:
        raise InputError(f"A model can't be exported to {to!r}. Choose sql or xlsx.")
