"""Call the steps on a table in memory, for tests and benchmarks."""

from inspect import signature
from typing import Any

from modeldossier.config.schema import Config
from modeldossier.reading.table import Table
from modeldossier.steps.catalogue import STEPS


class Analysis:
    """Has an attribute for each name in `STEPS`, which is made when it is first asked for.

    The steps' own parameters say what each needs, so there is no second pipeline to keep in step.
    """

    def __init__(self, table: Table, config: Config, threads: int = 1) -> None:
        self.table, self.config, self.threads = table, config, threads

    def __getattr__(self, name: str) -> Any:
        if name not in STEPS:
            raise AttributeError(f"no step makes {name!r}")
        step, full = STEPS[name], self.config.evidence == "full"
        asked = self.config.optional_results()
        parameters = dict(signature(step).parameters)
        in_jobs = parameters.pop("job", None)
        arguments = {
            needed: getattr(self, needed)
            for needed, parameter in parameters.items()
            if parameter.default is parameter.empty or asked.get(needed, full and needed in STEPS)
        }
        if in_jobs:
            jobs = range(self.config.stability.jobs)
            vars(self)[name] = [step(**arguments, job=str(job)) for job in jobs]
        else:
            vars(self)[name] = step(**arguments)
        return vars(self)[name]
