"""The `contract` in model.json. A field that is not known here is refused, never passed over."""

from typing import Annotated, Any, Literal

from pydantic import Field

from modeldossier.config.section import Section
from modeldossier.config.table import TableOptions
from modeldossier.models.glm.scoring import ModelFile, offset_of, own_entries
from modeldossier.reading.form import Form, Known, KnownColumn, Meaning

Share = Annotated[float, Field(ge=0, le=1)]


class ColumnContract(Section):
    """The fields of `Form`, then what was usual on the training rows. None means not known."""

    missing: tuple[str, ...] = ()
    decimal: Literal["point", "comma"] | None = None
    unit: str | None = None
    capitals: Meaning = "keep"
    zeros: Meaning = "keep"
    usual: tuple[float, float] | None = None
    """A number outside these bounds is flagged."""
    sizes: tuple[float, float] | None = None
    """Roughly the first and last decile of the numbers other than zero, without their sign."""
    missing_share: Share | None = None
    """Zero if too few rows were missing for the model to learn from them."""
    unlisted_share: Share | None = None
    """Of the labels, those that were too rare to be listed, or that one unit alone had."""

    @property
    def form(self) -> Form:
        return Form(self.missing, self.decimal, self.unit, self.capitals, self.zeros)


class Contract(Section):
    table: TableOptions = TableOptions()
    """The config's `table`."""
    delimiter: str | None = None
    """The one that the file had."""
    columns: dict[str, ColumnContract] = Field(default_factory=dict)

    def column(self, name: str) -> ColumnContract:
        return self.columns.get(name) or ColumnContract()

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def contract_of(model: ModelFile) -> Contract:
    return Contract.model_validate(model["contract"])


def known_columns(model: ModelFile, *, with_outcome: bool = False) -> Known:
    """The columns that scoring needs, and if asked those that measuring performance needs too."""
    contract = contract_of(model)
    levels = {name: entry.get("levels") for name, entry in own_entries(model).items()}
    levels[model["exposure"]] = None
    if offset := offset_of(model):
        levels[offset.column] = None
    if with_outcome:
        amounts = ("weights", "per", "counts", "trials", "follow_up")
        levels |= {model[key]: None for key in amounts if key in model}
        levels[model["target"]] = None if model.get("trials") else model["classes"] or None
    columns = {
        name: KnownColumn(contract.column(name).form, None if known is None else list(known))
        for name, known in levels.items()
        if name is not None
    }
    return Known(columns, contract.delimiter)
