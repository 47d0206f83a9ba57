"""Make an own model from its engine, once it is shown to fit the study's rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from modeldossier.config.schema import Config
from modeldossier.models.own.engine import Engine, ModelError, Setting
from modeldossier.models.own.inputs import Inputs
from modeldossier.models.own.model import OwnModel, require_inputs
from modeldossier.models.own.notes import own_notes
from modeldossier.models.own.settle import settle
from modeldossier.reading.table import Table
from modeldossier.study.study import Study

Opener = Callable[[Setting], Engine]


def open_own(
    name: str, opener: Opener, table: Table, study: Study, config: Config, threads: int
) -> OwnModel:
    def missing(column: str) -> tuple[str, ...]:
        return *config.table.missing, *config.missing_tokens().get(column, ())

    options = config.models[name]
    rows = study.every_row.outcomes(np.argsort(study.every_row.rows, kind="stable"))
    frame = table.as_written(np.unique(rows.rows)).drop(columns=config.target)
    setting = Setting(
        options, study.family, study.classes, frame, config.target, config.exposure, missing
    )
    engine = opener(setting)
    if config.target in engine.inputs:
        raise ModelError(f"It reads the outcome itself, {config.target!r}. Check `target`.")
    require_inputs(engine.inputs, frame)
    frame = frame[list(engine.inputs)]
    engine.check(frame)
    output = engine.run(frame, threads)[frame.index.get_indexer(rows.rows)]
    saw_every_row = options.fitted_on == "train" and study.is_cross_validated
    model = OwnModel(
        name=name,
        label=name if name.casefold().endswith("model") else f"{name} model",
        family=study.family,
        kind=options.kind,
        origin="all_rows" if saw_every_row else options.fitted_on,
        engine=engine,
        inputs=Inputs.learn(frame, study),
        meaning=settle(engine, setting, config, output, rows),
        used=engine.used(frame),
    )
    return replace(model, notes=tuple(own_notes(model, study, config, output, rows)))
