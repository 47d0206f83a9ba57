"""What a dossier says of its cross-validation, where there is no hold-out."""

from modeldossier.study.outer_folds import FOLD_TREES
from modeldossier.study.study import Study
from modeldossier.wording import counted

_SLOPE = (
    " Where the effects are weak, the calibration slope tends to be lower than the published "
    "model's would be on new rows."
)


def cross_validation_facts(study: Study) -> dict[str, int]:
    """Rows of summary.csv, which a run with test rows lacks."""
    if not study.is_cross_validated:
        return {}
    return {"cv_folds": int(study.outer_folds.max()) + 1, "cv_repeats": len(study.outer_folds)}


def cross_validation_text(study: Study) -> str:
    folds, repeats = cross_validation_facts(study).values()
    return (
        f"{study.split} The GLM and the forest are fitted on all {study.train.size:,} rows, and "
        f"their held-out figures come from {counted(repeats, 'round')} of {folds}-fold nested "
        "cross-validation. "
        "The coding, the terms, the scaling, the penalty and a forest of at most "
        f"{FOLD_TREES} trees were learned again without each fold. So those figures describe the "
        "way that the models were made, on slightly fewer rows, and their intervals are widened "
        "to allow for that. They can't show whether the overall level of the predictions is right."
    ) + _SLOPE * (study.family.has_event or study.family.is_censored)
