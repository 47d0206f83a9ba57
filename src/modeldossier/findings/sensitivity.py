"""Refit the model of record under other defensible choices, and report what moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from modeldossier.evaluation.cells import public_outcome_sd
from modeldossier.families.family import Moves
from modeldossier.importance.coefficients import standardized_sizes
from modeldossier.importance.measure import ranks
from modeldossier.models.glm.fits import refit, retuned_strength
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.record import RecordGlm
from modeldossier.study.study import Study
from modeldossier.terms.coding import Layout
from modeldossier.terms.factor import Factor
from modeldossier.wording import listed, percent


@dataclass(frozen=True)
class Refit:
    """The GLM under one other choice, against the model of record."""

    scenario: str
    detail: str
    strength: float
    selected: int
    entered: list[str]
    left: list[str]
    rank_moves: np.ndarray
    moves: Moves
    test_loss: float
    """NaN with no hold-out, where the refit has seen every row."""
    predictions: str = "test prediction"
    """What one of the predictions that were compared is called."""

    @property
    def movement(self) -> str:
        return (
            f"{percent(self.moves.share)} of {self.predictions}s move by more than "
            f"{self.moves.limit}, and the largest move is {self.moves.largest}"
        )


def other_refits(study: Study, record: RecordGlm, threads: int = 1) -> list[Refit]:
    return [_compare(study, record, *scenario) for scenario in _scenarios(study, record, threads)]


def _scenarios(study: Study, record: RecordGlm, threads: int) -> Iterator[tuple[str, str, Glm]]:
    options, blocks = record.options, study.coding.blocks
    tried: list[dict[int, int]] = [{}]
    # Terms are held from the commonest level to the rarest.
    for scenario, which, place in (("next", "next commonest", 0), ("rarest", "rarest", -1)):
        references = {
            b: int(levels[place].example)
            for b, block in enumerate(blocks)
            if isinstance(block, Factor)
            and (levels := [term for term in block.terms if term.kind == "level"])
            # A sign limit is stated against its reference, so that reference stays.
            and block.name not in options.limits
        }
        if references not in tried:
            tried.append(references)
            changed = [
                replace(block, chosen=references.get(b, block.chosen))
                if isinstance(block, Factor)
                else block
                for b, block in enumerate(blocks)
            ]
            coding = study.relearn(Layout(tuple(changed)), study.train)
            glm = refit(record, coding, study.train, options, record.strength)
            yield f"reference_{scenario}", f"Each factor's {which} level as its reference", glm
    if study.coding.is_indicator.any():
        other = options.model_copy(update={"scale_indicators": not options.scale_indicators})
        strength = retuned_strength(study, other, threads)
        glm = refit(record, study.coding, study.train, other, strength)
        retuned = " and the penalty chosen afresh" if isinstance(options.penalty, str) else ""
        if other.scale_indicators:
            yield "indicators_scaled", "Indicators scaled" + retuned, glm
        else:
            yield "indicators_unscaled", "Indicators left unscaled" + retuned, glm
    for name, glm in (("min", record.at_min), ("1se", record.at_1se)):
        if name != options.penalty:
            yield f"lambda_{name}", f"The penalty at lambda.{name}", glm


def _compare(study: Study, record: Glm, scenario: str, detail: str, glm: Glm) -> Refit:
    test, family, after = study.test, study.family, glm.predict(study.test)
    places = (ranks(standardized_sizes(model, study.train)) for model in (glm, record))
    found = Refit(
        scenario=scenario,
        detail=detail,
        strength=glm.strength,
        selected=int(glm.selected.sum()),
        entered=[study.names[j] for j in np.flatnonzero(glm.selected & ~record.selected)],
        left=[study.names[j] for j in np.flatnonzero(record.selected & ~glm.selected)],
        rank_moves=np.abs(np.subtract(*places)).astype(int),
        moves=family.moves(record.predict(test), after, public_outcome_sd(study, study.train)),
        test_loss=float(np.average(family.losses(test, after), weights=test.weights)),
    )
    if study.is_cross_validated:
        return replace(found, test_loss=np.nan, predictions="prediction")
    return found


def sensitivity_table(refits: Sequence[Refit]) -> pd.DataFrame:
    return pd.DataFrame(map(_row, refits))


def _row(found: Refit) -> dict[str, object]:
    changes = [
        f"{verb} {listed(names, 4)}"
        for verb, names in (("adds", found.entered), ("drops", found.left))
        if names
    ]
    ranks_moved = np.count_nonzero(found.rank_moves)
    return {
        "scenario": found.scenario,
        "detail": found.detail,
        "lambda": found.strength,
        "predictors_selected": found.selected,
        "entered": len(found.entered),
        "left": len(found.left),
        "ranks_moved": ranks_moved,
        "largest_rank_move": found.rank_moves.max(),
        "threshold": found.moves.threshold,
        "share_moved": found.moves.share,
        "largest_move": found.moves.sizes.max(),
        "test_loss": found.test_loss,
        "text": (
            f"{found.detail}: {found.movement}. The refit "
            f"{', and '.join(changes) or 'selects the same predictors'}. Ranks by standardized "
            f"coefficient that change: {ranks_moved or 'none'}."
        ),
    }
