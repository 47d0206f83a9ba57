"""The model that a dossier publishes: the one that was tested, or its refit on all rows."""

from dataclasses import dataclass, replace

from modeldossier.models.glm.fits import Variant, refit_variant
from modeldossier.models.glm.record import RecordGlm
from modeldossier.study.study import Study
from modeldossier.terms.coding import scale


@dataclass(frozen=True)
class Published:
    glm: RecordGlm
    study: Study
    """Its `train` is the rows that `glm` was fitted on, which may include its `test`."""
    is_final: bool
    """Whether it was refitted on all rows, so that no held-out figure may come from it."""


def on_all_rows(study: Study) -> Study:
    """The terms stay those that were tested. Only their means and SDs are learned again."""
    rows = study.every_row
    return replace(study, train=rows, coding=scale(study.coding.blocks, rows))


def final_fit(study: Study, tested: RecordGlm) -> Published:
    """Each variant again, at the penalty that the training rows chose for it."""
    whole = on_all_rows(study)
    variants: dict[str, Variant] = {}
    for name, variant in tested.variants.items():
        near = variants["internal"] if name == "prescaled" else variant
        variants[name] = refit_variant(whole, tested.options, name, variant, near.glm)
    fit = variants["prescaled"].glm
    glm = replace(
        tested, coding=whole.coding, scaled=fit.scaled, timing=fit.timing, variants=variants
    )
    return Published(glm, whole, is_final=True)
