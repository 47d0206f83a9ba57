"""Open the user's own models, and check each against the table."""

from modeldossier.config.schema import Config
from modeldossier.contract.earlier import open_dossiers
from modeldossier.errors import InputError
from modeldossier.models.own.column import open_column
from modeldossier.models.own.function import open_function
from modeldossier.models.own.light_gbm import open_lightgbm
from modeldossier.models.own.model import OwnModel, naming
from modeldossier.models.own.onnx_graph import open_onnx
from modeldossier.models.own.opening import Opener, open_own
from modeldossier.models.own.tariff import open_table
from modeldossier.models.own.xg_boost import open_xgboost
from modeldossier.reading.table import Table
from modeldossier.refresh.seen_rows import with_seen_rows
from modeldossier.study.study import Study

OPENERS: dict[str, Opener] = {
    "table": open_table,
    "column": open_column,
    "lightgbm": open_lightgbm,
    "xgboost": open_xgboost,
    "onnx": open_onnx,
    "python": open_function,
    "dossier": open_dossiers,
}


def load_own_models(table: Table, study: Study, config: Config, threads: int) -> list[OwnModel]:
    if config.models and study.family.is_censored:
        raise InputError(
            f"Own models can't yet be measured under the {study.family.label} family. Remove "
            "`models`, or model the event within a fixed time as a binomial outcome."
        )
    models = []
    for name, options in config.models.items():
        with naming(name):
            model = open_own(name, OPENERS[options.kind], table, study, config, threads)
            models.append(with_seen_rows(model, table, study, config))
    return models
