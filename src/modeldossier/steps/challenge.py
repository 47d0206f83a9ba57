"""Challenge the user's own models."""

from collections.abc import Sequence

from modeldossier.config.schema import Config
from modeldossier.errors import DossierError, InputError
from modeldossier.evaluation.one_way import Cut
from modeldossier.findings.challenge import Challenged, report_challenges
from modeldossier.importance.challenge.challenge import Challenge, challenge
from modeldossier.models.model import Model
from modeldossier.study.study import Study


def challenge_models(
    study: Study, own_models: Sequence[Model], cuts: list[Cut], config: Config, threads: int
) -> Challenged:
    def tried(model: Model) -> Challenge | None:
        try:
            return challenge(study, model, threads)
        except InputError:
            raise
        except DossierError:
            return None

    found = [(model, tried(model)) for model in own_models]
    return report_challenges(study, found, cuts, config.subject)
