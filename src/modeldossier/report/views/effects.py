"""Effects."""

from dataclasses import dataclass
from math import nan

from modeldossier.report.contents import Contents, Row, ShownModel, distinct, grouped
from modeldossier.report.excerpt import Excerpt, first

_INTERCEPT = "(intercept)"
_MISSING = "(missing)"


@dataclass(frozen=True)
class ClassTerm:
    predictor: str
    level: str
    sizes: list[float | None]
    """One for each class. Here and below, a size is None for a term that was not kept."""


@dataclass(frozen=True)
class ByClass:
    base: str
    classes: Excerpt[str]
    terms: Excerpt[ClassTerm]


@dataclass(frozen=True)
class TermEffect:
    predictor: str
    level: str
    per_unit: float | None
    per_sd: float | None
    direction: str
    unit: str
    expected_sign: str

    @property
    def is_unexpected(self) -> bool:
        return bool(self.direction and self.expected_sign) and self.direction != self.expected_sign


@dataclass(frozen=True)
class Slopes:
    terms: Excerpt[TermEffect]
    has_missing: bool
    has_special: bool


@dataclass(frozen=True)
class CurvePanel:
    predictor: str
    is_factor: bool
    unit: str
    by_class: list[list[Row]]

    @property
    def special(self) -> list[str]:
        """A number's special values, which are drawn beside its curve."""
        levels = [] if self.is_factor else [row["level"] for row in self.by_class[0]]
        return [level.strip("()").removeprefix("special ") for level in levels if level]


@dataclass(frozen=True)
class Curves:
    panels: list[CurvePanel]
    classes: Excerpt[str]
    models: list[ShownModel]
    others: list[ShownModel]
    """The models that are drawn beside the subject."""


@dataclass(frozen=True)
class Paired:
    """A term in the GLM, and in the unpenalized fit, where `free` may be empty."""

    record: Row
    free: Row


@dataclass(frozen=True)
class Coefficients:
    terms: Excerpt[Paired]
    has_unpenalized: bool


def _size(contents: Contents, row: Row, *, per_sd: bool = False) -> float | None:
    """None for a term that is not kept, and NaN for a size that is withheld."""
    if not row["coefficient"]:
        return None
    return nan if per_sd and row["per_sd"] is None else contents.effect(row, per_sd=per_sd)


def by_class(contents: Contents) -> ByClass:
    base, *others = contents.classes
    classes = first(7, others)
    effects = contents.keyed("effects", "predictor", "level", "class", is_reference=False)
    every = [row for row in effects.values() if row["class"] == others[0]]
    if contents.rows("rating_table"):
        every = [
            row for row in every if not row["inputs"] and row["predictor"] not in contents.in_blocks
        ]
    terms = []
    for row in contents.main_terms(every, 30):
        predictor, level = row["predictor"], row["level"]
        sizes = [_size(contents, effects[predictor, level, c], per_sd=not level) for c in classes]
        terms.append(ClassTerm(predictor, level, sizes))
    return ByClass(base, classes, Excerpt(terms, len(every)))


def _term_effect(contents: Contents, row: Row) -> TermEffect:
    # A unit and an expected sign are said of the predictor's own value, and of no other term.
    about = {} if row["level"] else contents.predictors.get(row["predictor"], {})
    return TermEffect(
        row["predictor"],
        row["level"],
        per_unit=_size(contents, row),
        per_sd=_size(contents, row, per_sd=True),
        direction=row["direction"] or "",
        unit=about.get("unit") or "",
        expected_sign=about.get("expected_sign") or "",
    )


def slopes(contents: Contents) -> Slopes:
    """The numeric predictors that have one slope each, and terms for special or missing values."""
    plain = contents.keyed("predictors", "predictor", kind="numeric").keys() - contents.in_blocks
    rows = contents.leading(row for row in contents.rows("effects") if row["predictor"] in plain)
    terms = first(20, [_term_effect(contents, row) for row in rows])
    flags = {term.level for term in terms if term.level}
    return Slopes(terms, has_missing=_MISSING in flags, has_special=bool(flags - {_MISSING}))


def block_terms(contents: Contents) -> Excerpt[TermEffect]:
    """Where there is no rating table, the terms that `slopes` does not show."""
    rows = [] if contents.rows("rating_table") else contents.rows("effects", is_reference=False)
    rows = [
        row for row in rows if row["kind"] != "numeric" or row["predictor"] in contents.in_blocks
    ]
    return first(40, [_term_effect(contents, row) for row in contents.leading(rows)])


def curves(contents: Contents) -> Curves | None:
    traced = distinct(contents.leading(contents.rows("curves")), "predictor")
    if not traced:
        return None
    classes = first(6, distinct(contents.rows("curves", predictor=traced[0]), "class"))
    panels = []
    for predictor in traced[:12]:
        about, rows = contents.predictors[predictor], contents.rows("curves", predictor=predictor)
        by_class = grouped(rows, "class")[: len(classes)]
        panels.append(CurvePanel(predictor, about["kind"] == "factor", about["unit"], by_class))
    models = [
        model for model in contents.models.values() if model.name in contents.tables["curves"]
    ]
    return Curves(panels, classes, models, [model for model in models if model != contents.record])


def _paired(rows: list[Row], free: list[Row]) -> list[Paired]:
    def term(row: Row) -> tuple[str, str, str]:
        return row["predictor"], row["level"], row["class"]

    by_term = {term(row): row for row in free}
    return [Paired(row, by_term.get(term(row), {})) for row in rows]


def coefficients(contents: Contents) -> Coefficients:
    if contents.classes:
        # Only effects.csv has the model against the first class, as the unpenalized fit is.
        rows, most = contents.rows("effects", is_reference=False), 20
    else:
        rows, most = contents.rows("coefficients", variant="prescaled"), 30
    if contents.in_blocks:
        # A shape offers many terms for the penalty to choose from.
        plain = ("numeric", "factor", None)
        rows = [r for r in rows if r["coefficient"] or contents.kinds.get(r["predictor"]) in plain]
    intercepts = [row for row in rows if row["predictor"] == _INTERCEPT]
    terms = [row for row in rows if row["predictor"] != _INTERCEPT]
    free = contents.rows("coefficients", variant="unpenalized")
    shown = _paired(intercepts + contents.main_terms(terms, most), free)
    return Coefficients(Excerpt(shown, len(rows)), has_unpenalized=bool(free))


def standardized(contents: Contents) -> Coefficients:
    """It has no terms unless the family has the logistic forms, such as SAS's."""
    rows = contents.rows("standardized", variant="prescaled")
    kept = [row for row in rows if row["agresti"] and row["sas"] is not None]
    free = contents.rows("standardized", variant="unpenalized")
    shown = _paired(contents.main_terms(kept, 15), free)
    return Coefficients(Excerpt(shown, len(kept)), has_unpenalized=bool(free))


def pseudo_r2(contents: Contents) -> Row | None:
    return contents.keyed("pseudo_r2", "variant").get("prescaled")
