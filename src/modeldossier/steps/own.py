"""Open the user's own models, and check each against the table."""

from modeldossier.config.schema import Config
from modeldossier.errors import InputError
from modeldossier.models.own.column import open_column
from modeldossier.models.own.model import OwnModel, naming
from modeldossier.models.own.opening import Opener, open_own
from modeldossier.models.own.tariff import open_table
from modeldossier.reading.table import Table
from modeldossier.study.study import Study

OPENERS: dict[str, Opener] = {"table": open_table, "column": open_column}


def load_own_models(table: Table, study: Study, config: Config, threads: int) -> list[OwnModel]:
    if config.models and study.family.is_censored:
        raise InputError(
            f"Own models can't yet be measured under the {study.family.label} family. Remove "
            "`models`, or model the event within a fixed time as a binomial outcome."
        )
    models = []
    for name, options in config.models.items():
        with naming(name):
            models.append(open_own(name, OPENERS[options.kind], table, study, config, threads))
    return models
