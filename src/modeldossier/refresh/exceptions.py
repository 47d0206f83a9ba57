"""The open exceptions on an own subject that the new dossier has, and its baseline did not."""

import json
from collections.abc import Iterator, Mapping

import pandas as pd

from modeldossier.refresh.feed import Finding

TABLES = ("disclosures", "challenge", "challenge_overall")
_ASPECTS = {"miscalibrated": "level", "miscalibrated_slope": "slope"}
_BY_PREDICTOR = ("missed", "unsupported")
_NEW = "The new dossier has an open exception that the baseline did not."
_UNCLEAR = " The evidence is not strong enough to ask for a review."
Tables = Mapping[str, pd.DataFrame]


def new_exceptions(old: Tables, new: Tables, names: tuple[str, str], level: float) -> list[Finding]:
    """`names` are the subject's in each dossier. Every new exception is told.

    Only a finding of the challenge at `level` asks for a review. At the challenge's own 5%, a
    sound model would be called in once in twenty refreshes.
    """
    found = [*_on_predictors(old, new, names, level), *_on_the_whole(old, new, names[1], level)]
    return [("new_exception", review, f"{_NEW} {text}") for review, text in found]


def _of(tables: Tables, table: str, model: str) -> list[dict]:
    rows = tables[table].to_dict("records") if table in tables else []
    return [row for row in rows if row["model"] == model]


def _on_predictors(
    old: Tables, new: Tables, names: tuple[str, str], level: float
) -> Iterator[tuple[bool, str]]:
    before, now = (
        [row for row in _of(tables, "challenge", name) if row["is_material"]]
        for tables, name in zip((old, new), names, strict=True)
    )
    # The same fault may now be laid to a predictor that the data can't tell from the first.
    known = {name for row in before for name in _suspects(row)}
    fresh = [row for row in now if known.isdisjoint(_suspects(row))]
    # Both predictors of an interaction have its finding.
    for row in {frozenset((r["predictor"], r["other"])): r for r in fresh}.values():
        yield _weighed(row["text"], row["p"], level)


def _suspects(row: Mapping[str, str]) -> list[str]:
    return [row["predictor"], *json.loads(row["or_else"])]


def _weighed(text: str, p: float, level: float) -> tuple[bool, str]:
    return bool(p <= level), text + _UNCLEAR * bool(p > level)


def _on_the_whole(old: Tables, new: Tables, name: str, level: float) -> Iterator[tuple[bool, str]]:
    before, now = (
        tables["disclosures"].query("severity == 'serious' and topic == 'model'")
        for tables in (old, new)
    )
    known = set(zip(before["code"], before["predictors"], strict=True))
    overall = _of(new, "challenge_overall", name)
    for row in now.drop_duplicates(["code", "predictors"]).to_dict("records"):
        if row["code"] in _BY_PREDICTOR or (row["code"], row["predictors"]) in known:
            continue
        tests = [each["p"] for each in overall if each["aspect"] == _ASPECTS.get(row["code"])]
        yield _weighed(row["text"], min(tests), level) if tests else (False, row["text"])
