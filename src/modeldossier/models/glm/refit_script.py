"""refit.R, with which a validator repeats the model of record in R.

Only numbers and our own words are written into it. It reads the user's names from model.json.
"""

import json
from importlib.resources import files
from textwrap import wrap

from modeldossier.models.glm.fits import scales_everything
from modeldossier.models.glm.record import RecordGlm
from modeldossier.reading.distinct import MISSING_TOKENS


def refit_script(glm: RecordGlm) -> str:
    cv = glm.variants["prescaled"].cv
    # JSON's strings, escapes and all, are R's too.
    tokens = ", ".join(map(json.dumps, sorted(MISSING_TOKENS)))
    settings = {
        "FAMILY": glm.family.r_family,
        "SCALE_INDICATORS": str(scales_everything(glm.coding, glm.options)).upper(),
        "USUAL_GAPS": "\n  ".join(wrap(tokens, 80, break_on_hyphens=False)),
        "REPEATS_CV": str(cv.is_plain).upper(),
        "LAMBDA_MIN": repr(cv.lambda_min),
        "LAMBDA_1SE": repr(cv.lambda_1se),
    }
    folder = files("modeldossier.models.glm") / "refit"
    parts = ["rows", "terms", *["cox"] * glm.family.is_censored, "fits"]
    script = "\n".join((folder / f"{part}.R").read_text(encoding="utf-8") for part in parts)
    for placeholder, code in settings.items():
        script = script.replace(placeholder, code)
    return script
