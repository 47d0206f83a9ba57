"""The families that a config can name."""

from collections.abc import Sequence

from modeldossier.errors import InputError
from modeldossier.families.binomial import Binomial
from modeldossier.families.cox import Cox
from modeldossier.families.family import Family
from modeldossier.families.gamma import Gamma
from modeldossier.families.gaussian import Gaussian
from modeldossier.families.multinomial import Multinomial
from modeldossier.families.poisson import Poisson
from modeldossier.families.tweedie import Tweedie

FAMILIES: list[Family] = [
    Gaussian(),
    Binomial(),
    Multinomial(),
    Poisson(),
    Gamma(),
    Tweedie(1.5),
    Cox(),
]


def family_named(
    name: str, tweedie_power: float | None = None, horizons: Sequence[float] = ()
) -> Family:
    if name == Cox.name:
        return Cox(tuple(horizons))
    if name == Tweedie.name and tweedie_power is not None:
        return Tweedie(tweedie_power)
    for family in FAMILIES:
        if family.name == name:
            return family
    raise InputError(f"This version has no family named {name!r}. Upgrade modeldossier.")
