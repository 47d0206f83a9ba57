"""Our fits against R's glmnet, glm, coxph and sandwich, as reference/glmnet.R recorded them."""

import json
from functools import cache

import numpy as np
import pytest
from glm_cases import CASES, REFERENCE, case, fit_glm

from modeldossier.models.glm import descent
from modeldossier.models.glm.fits import fit_internal
from modeldossier.models.glm.unpenalized import maximum_likelihood

pytestmark = pytest.mark.xdist_group("glm_against_r")
R = {path.stem: json.loads(path.read_text()) for path in REFERENCE.glob("glmnet/*.json")}
VARIANTS = {"raw": "raw", "internal": "internal", "prescaled": "internal"}


@cache
def fitted(name):
    study, config = case(name)
    return study, fit_glm(study, config)


def in_our_order(by_term, study):
    names = ["|".join(pair) for pair in zip(*study.coding.term_columns().values(), strict=True)]
    assert sorted(names) == sorted(set(by_term) - {"(intercept)|"})
    return np.array([by_term[name] for name in names])


@pytest.mark.parametrize("name", CASES)
def test_fixed_folds_give_the_penalties_of_cv_glmnet(name):
    study, fits = fitted(name)
    # Here R takes its first lambda from a glm() of the controls, which it stops 1e-5 short.
    tolerance = 1e-4 if study.family.power > 1 and fits.options.unpenalized else 1e-9
    # Cox's routine is not R's to the last bit, so our usual threshold meets a converged R here.
    curve, error = (2e-5, 3e-4) if study.family.is_censored else (1e-6, 1e-5)
    tolerance = 1e-6 if study.family.is_censored and fits.options.unpenalized else tolerance
    for ours, theirs in VARIANTS.items():
        cv, expected = fits.variants[ours].cv, R[name][theirs]
        assert cv.lambda_min == pytest.approx(expected["lambda_min"], rel=tolerance)
        assert cv.lambda_1se == pytest.approx(expected["lambda_1se"], rel=tolerance)
        assert len(cv.deviance) == expected["steps"]
        assert cv.deviance.min() == pytest.approx(expected["deviance"], rel=curve)
        assert cv.se[cv.deviance.argmin()] == pytest.approx(expected["se"], rel=error)


@pytest.mark.parametrize("name", ["cox-lung", "cox-ties-weights"])
def test_once_both_have_converged_the_cox_curve_is_that_of_cv_glmnet(name, monkeypatch):
    monkeypatch.setitem(descent._CONTROL, "thr", 1e-11)
    study, config = case(name)
    cv, expected = fit_internal(study, config.glm).cv, R[name]["internal"]
    assert cv.deviance.min() == pytest.approx(expected["deviance"], rel=1e-6)
    assert cv.se[cv.deviance.argmin()] == pytest.approx(expected["se"], rel=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_coefficients_per_sd_are_those_of_a_converged_glmnet(name):
    study, fits = fitted(name)
    tolerance = 1e-4 if study.family.power > 1 else 1e-5
    for ours, theirs in VARIANTS.items():
        glm, expected = fits.variants[ours].glm, R[name][theirs]
        per_sd = in_our_order(expected["per_sd"], study)
        np.testing.assert_allclose(glm.per_sd, per_sd, rtol=0, atol=tolerance)
        np.testing.assert_allclose(glm.scaled[0], expected["at_means"], rtol=0, atol=tolerance)
        assert np.array_equal(glm.per_sd != 0, np.abs(per_sd) > 1e-8)
        if "hazards" in expected:
            hazards = np.exp(glm.scaled[0]) * glm.timing
            np.testing.assert_allclose(hazards, expected["hazards"], rtol=tolerance)


@pytest.mark.parametrize("name", [name for name in sorted(R) if "unpenalized" in R[name]])
def test_unpenalized_coefficients_and_errors_are_those_of_glm_and_sandwich(name):
    study, expected = case(name)[0], R[name]["unpenalized"]
    fit = maximum_likelihood(study)
    # Cox's model has no intercept of its own.
    intercept = expected.get("(intercept)|", [fit.glm.original[0, 0], np.nan])
    coefficient, se = np.vstack([intercept, in_our_order(expected, study)]).T
    np.testing.assert_allclose(fit.glm.original[:, 0] / se, coefficient / se, rtol=0, atol=1e-5)
    np.testing.assert_allclose(fit.se[:, 0], se, rtol=1e-6)


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("below-path")])
def test_the_fixed_penalties_do_lie_below_the_path(name):
    for variant in fitted(name)[1].variants.values():
        assert variant.glm.strength == CASES[name]["glm"]["penalty"] < variant.cv.path.lambdas[-1]


@pytest.mark.parametrize("name", ["gaussian-wide", "binomial-wide"])
def test_with_more_terms_than_rows_only_the_unpenalized_fit_is_not_estimable(name):
    study, fits = fitted(name)
    terms, rows = len(study.coding.terms), len(study.train)
    assert terms > rows
    assert fits.selected.any()
    assert maximum_likelihood(study) == f"there are {terms} terms for {rows} training rows"
