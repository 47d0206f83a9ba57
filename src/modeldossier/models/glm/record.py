"""The model of record: the `prescaled` fit, with the other variants and penalties beside it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from modeldossier.config.analysis import GlmOptions
from modeldossier.disclosure import Disclosure
from modeldossier.models.glm.fits import Variant, refit
from modeldossier.models.glm.model import Glm
from modeldossier.sample import Sample
from modeldossier.study.study import Study
from modeldossier.terms.coding import Coding
from modeldossier.wording import counted, listed


@dataclass(frozen=True)
class RecordGlm(Glm):
    options: GlmOptions
    variants: dict[str, Variant]
    at_min: Glm
    at_1se: Glm

    @classmethod
    def of(cls, study: Study, options: GlmOptions, variants: dict[str, Variant]) -> "RecordGlm":
        glm, cv = variants["prescaled"].glm, variants["prescaled"].cv
        at_min, at_1se = (
            glm
            if strength == glm.strength
            else refit(glm, glm.coding, study.train, options, strength)
            for strength in (cv.lambda_min, cv.lambda_1se)
        )
        fit = glm.family, glm.coding, glm.strength, glm.scaled
        return cls(*fit, options, variants, at_min, at_1se, timing=glm.timing)

    def refit(self, study: Study, rows: Sample, rng: np.random.Generator) -> Glm:
        """At the same penalty, with the terms made and chosen afresh."""
        return self.refit_terms(study, study.coding_for(rows), rows, rng)

    def refit_terms(
        self, study: Study, coding: Coding, rows: Sample, rng: np.random.Generator
    ) -> Glm:
        glm = refit(self, coding, rows, self.options, self.strength)
        return _swap_duplicates(glm, rows, study, self.options, rng)

    def disclosures(self, study: Study, predicted: np.ndarray) -> Iterator[Disclosure]:
        options = self.options
        text = (
            f"Of {counted(len(study.names), 'predictor')}, lambda.min selects "
            f"{self.at_min.selected.sum():,} and lambda.1se selects "
            f"{self.at_1se.selected.sum():,}. Penalized coefficients are shrunk toward zero, and "
            "carry no p-value."
        )
        yield Disclosure("penalty", "model", "note", text)
        for name, variant in self.variants.items():
            if name != "internal" and variant.cv.lambda_min == variant.cv.path.lambdas[-1]:
                text = (
                    f"For the {name} variant, lambda.min is the last value on glmnet's path. "
                    "A lighter penalty might predict as well or better."
                )
                yield Disclosure("path_end", "model", "note" if name == "raw" else "caution", text)
        if not self.selected.any():
            what = "one risk for every row" if self.family.is_censored else "the mean"
            text = f"At its penalty the GLM selects no predictor: it predicts {what}."
            yield Disclosure("empty_model", "model", "serious", text)
        if controls := options.unpenalized:
            names = listed(controls)
            text = f"The penalty does not apply to {names}, so selection is no evidence there."
            yield Disclosure("controls", "model", "note", text, controls)
        for name, sign in options.limits.items():
            slopes = self.per_sd[self.coding.terms_of([study.names.index(name)])]
            text = (
                f"{name} is limited to {sign} coefficients, so its direction is imposed and not "
                f"found. {int((slopes == 0).sum())} of its {counted(slopes.size, 'coefficient')} "
                "rest at zero."
            )
            yield Disclosure("sign_limit", "model", "note", text, (name,))
        for block in self.coding.blocks[: len(study.names)]:
            if way := sum(term.sign for term in block.terms):
                text = (
                    f"The effect of {block.name} may never {'fall' if way > 0 else 'rise'} as it "
                    "grows, whatever the other predictors are. So its direction is imposed and "
                    "not found."
                )
                yield Disclosure("monotone", "model", "note", text, (block.name,))


def _swap_duplicates(
    glm: Glm, rows: Sample, study: Study, options: GlmOptions, rng: np.random.Generator
) -> Glm:
    """Exchange exact duplicates' coefficients at random.

    Either allocation is optimal, and the solver's habit of taking the first is no evidence.
    """
    coding, scaled = glm.coding, glm.scaled.copy()
    special = {*options.unpenalized, *options.limits}
    special |= {block.name for block in coding.blocks if any(term.sign for term in block.terms)}
    for a, b, _ in takewhile(lambda pair: pair[2] == 1, study.correlation.pairs):
        if rng.random() < 0.5 or special & {study.names[a], study.names[b]}:
            continue
        terms = coding.terms_of([a]), coding.terms_of([b])
        first, second = (coding.scaled_terms(j, rows.values) for j in (a, b))
        if first.shape == second.shape and not np.isin(*terms).any():
            sign = np.sign((first * second).sum(axis=0))
            if np.allclose(first, second * sign, atol=1e-4):
                moved = [sign[:, None] * scaled[1:][own] for own in terms]
                scaled[1:][terms[1]], scaled[1:][terms[0]] = moved
    return replace(glm, scaled=scaled)
