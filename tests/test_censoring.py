"""Kaplan-Meier curves and the weights for censoring, against R and against algebra."""

import numpy as np
import pytest

from modeldossier.censoring import at_horizon, censoring_curve, kaplan_meier

TIME = np.array([1, 2, 2, 2, 3, 5, 5, 6, 8, 8.0])
EVENT = np.array([1, 1, 0, 1, 0, 1, 0, 1, 0, 0], dtype=bool)
WEIGHTS = np.array([1, 2, 1, 0.5, 3, 1, 1, 2, 1, 1.5])


def test_the_curve_and_its_error_are_those_of_survfit():
    # summary(survfit(Surv(time, event) ~ 1, weights = w, robust = TRUE), times = c(2, 5, 7))
    survival, errors = [0.75, 0.6346154, 0.3525641], [0.1456206, 0.1696752, 0.205431]
    assert kaplan_meier(TIME, EVENT, WEIGHTS).at([2, 5, 7]) == pytest.approx(survival)
    for horizon, alive, error in zip([2, 5, 7], survival, errors, strict=True):
        known = at_horizon(TIME, EVENT, WEIGHTS, horizon)
        risk, influence = known.mean(known.happened)
        assert (risk, np.linalg.norm(influence)) == pytest.approx((1 - alive, error))


@pytest.mark.parametrize("horizon", [0.5, 2, 4, 8])
def test_the_known_rows_stand_for_all_even_where_follow_up_ends_at_the_horizon(horizon):
    assert at_horizon(TIME, EVENT, WEIGHTS, horizon).known_weights.sum() == pytest.approx(14)


def test_an_event_comes_before_a_censoring_at_the_same_time():
    assert censoring_curve(TIME, EVENT, WEIGHTS).at(2) == pytest.approx(1 - 1 / 10.5)


def test_a_rows_influence_is_the_derivative_in_its_weight():
    values, step = np.arange(10.0) ** 2, 1e-6
    value, influence = at_horizon(TIME, EVENT, WEIGHTS, 5).mean(values)
    moved = [at_horizon(TIME, EVENT, WEIGHTS * (1 + step * row), 5) for row in np.eye(10)]
    slopes = [(known.mean(values)[0] - value) / step for known in moved]
    assert influence == pytest.approx(slopes, abs=1e-4)
