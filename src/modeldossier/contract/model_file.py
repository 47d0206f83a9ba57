"""Open a model.json of any format as the current one, or refuse what this version does not know."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from pydantic import ValidationError

from modeldossier.contract.schema import contract_of
from modeldossier.errors import DossierError, InputError
from modeldossier.families.catalogue import FAMILIES
from modeldossier.families.cox import Cox
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.scoring import (
    BASELINE,
    FORMAT,
    SPECIFICATION,
    ModelFile,
    bare,
    family_of,
    own_entries,
    risk_shares,
    score_table,
    specification_of,
)
from modeldossier.seal.files import hash_file
from modeldossier.seal.manifest import MANIFEST, read_manifest
from modeldossier.tables import read_csv
from modeldossier.terms.catalogue import kind_of

_FIELDS = (
    *("format", "target", "family", "link", "tweedie_power", "classes", "positive", "blank_target"),
    *("id", "weights", "exposure", "missing_values", "alpha", "lambda", "intercept", "predictors"),
    "contract",
)
_ENTRY_FIELDS = ("name", "kind", "inputs", "terms", "penalized", "limit", "signs")
_FREE = "about"
"""Anything may stand under this field, so nothing that changes a prediction may."""


def model_file_in(dossier: Path) -> Path:
    return dossier if dossier.is_file() else dossier / "model.json"


def open_model(file: Path, name: str | None = None) -> ModelFile:
    return glm_of(read_model(file), name)


def glm_of(model: ModelFile, name: str | None) -> ModelFile:
    """Where the GLM is only a challenger, it must be asked for by its `name`."""
    subject = model.get("subject")
    if name not in (None, Glm.name) and name != (subject or {}).get("name"):
        held = [*([subject["name"]] if subject else []), Glm.name]
        raise InputError(f"The dossier has no model {name!r} to use. Name {' or '.join(held)}.")
    if subject and name != Glm.name:
        limit = "can score but not pass on" if subject["held"] else "does not hold"
        raise InputError(
            f"This dossier is about the {subject['label']}, the authors' own "
            f"{subject['description']}, which it {limit}. Use that model itself. The dossier's GLM "
            "is only a challenger: to score or export that, add `--model glm`."
        )
    return {key: value for key, value in model.items() if key != "subject"}


def read_model(file: Path) -> ModelFile:
    """In a dossier, each file that is read must match the seal."""
    if not file.is_file():
        raise InputError(f"There is no {file}. Name a dossier, such as results/latest.")
    sealed = read_manifest(file.parent)["files"] if (file.parent / MANIFEST).exists() else None

    def beside(name: str) -> Path | None:
        path = file.parent / name
        if sealed is not None and sealed.get(name) != (hash_file(path) if path.is_file() else None):
            raise DossierError(f"{path} has changed since it was sealed. Use an intact copy.")
        return path if sealed and name in sealed else None

    beside(file.name)
    try:
        model = json.loads(file.read_bytes())
        version = model["format"]
        if version == 1:
            config, bins = beside("config.yaml"), beside("tables/bins.csv")
            settings = yaml.safe_load(config.read_bytes()) if config else {}
            model = from_format_1(model, settings, read_csv(bins) if bins else None)
        return checked(model)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{file} is not a whole model.json. Name the dossier, then the table."
        ) from None


def from_format_1(
    model: ModelFile, config: Mapping[str, Any], bins: pd.DataFrame | None
) -> ModelFile:
    """It had no contract. Its dossier's config and bins, if at hand, give part of one."""
    table, columns = config.get("table") or {}, {}
    for name, entry in own_entries(model).items():
        terms = [*entry["terms"], entry.get("reference", "")]
        unnamed = " ".join(set(terms) - set(entry.get("levels", ())))
        facts: dict[str, Any] = {} if "(missing)" in unnamed else {"missing_share": 0}
        if "levels" in entry:
            columns[name] = facts | ({} if "(other)" in unnamed else {"unlisted_share": 0})
        else:
            columns[name] = facts | {"decimal": table.get("decimal"), "sizes": _sizes(name, bins)}
    if model["exposure"]:
        columns[model["exposure"]] = {"decimal": table.get("decimal")}
    contract = {"table": table, "columns": columns}
    return model | {"format": 2, "id": config.get("id"), "blank_target": None, "contract": contract}


def _sizes(name: str, bins: pd.DataFrame | None) -> list[float] | None:
    if bins is None:
        return None
    edges = bins["upper"][(bins["of"] == "predictor") & (bins["predictor"] == name)]
    deciles = edges[np.isfinite(edges)].tolist()
    return [deciles[0], deciles[-1]] if len(deciles) == 9 and deciles[0] > 0 else None


def checked(model: ModelFile) -> ModelFile:
    """A field that is passed over could be one that changes the predictions, such as an offset."""
    if model["format"] != FORMAT:
        raise _too_new(f"format {model['format']!r}")
    optional = ("subject", *SPECIFICATION, *BASELINE * (model["family"] == Cox.name))
    _require_known(model, (*_FIELDS, *optional), "")
    if absent := [key for key in _FIELDS if key not in model]:
        raise InputError(f"model.json lacks the field {absent[0]!r}. Use an intact copy.")
    if model["family"] not in [family.name for family in FAMILIES]:
        raise _too_new(f"the family {model['family']!r}")
    if model["link"] != family_of(model).link:
        raise _too_new(f"the link {model['link']!r} for the {model['family']} family")
    for entry in model["predictors"]:
        _require_known(entry, (*_ENTRY_FIELDS, *kind_of(entry).fields), f" of {entry['name']!r}")
    try:
        contract_of(model)
    except ValidationError as error:
        place = ".".join(map(str, ("contract", *error.errors()[0]["loc"])))
        raise _too_new(f"a setting at {place!r}") from None
    try:
        specification_of(model)
    except ValidationError as error:
        raise _too_new(f"a form of the field {error.errors()[0]['loc'][0]!r}") from None
    if not all(0 < share <= 1 for share in risk_shares(model).values()):
        raise ValueError
    # A coefficient that is absent or of the wrong shape shows here, and not as a traceback later.
    blank = pd.DataFrame(np.nan, index=[1], columns=list(own_entries(model)))
    if not np.isfinite(score_table(bare(model), blank)).all(axis=None):
        raise ValueError
    return model


def _require_known(fields: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in fields:
        if key not in known and key != _FREE:
            raise _too_new(f"the field {key!r}{where}")


def _too_new(what: str) -> InputError:
    return InputError(
        f"model.json has {what}, which this version does not know, so it can't be scored safely. "
        "Upgrade modeldossier."
    )
