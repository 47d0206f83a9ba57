"""How often the intervals of calibration cover the truth: python -m benchmarks.risk_intervals"""

import numpy as np
from scipy.special import expit, logit

from modeldossier.sample import Sample
from modeldossier.validation import recalibration
from modeldossier.validation.recalibration import Observed

DESIGNS = {"binomial": 200, "rare event": 1000, "three rows a unit": 600, "censored": 200}
RUNS = 500


def draw(design, rng):
    """Outcomes, and their true risks."""
    rows = np.arange(DESIGNS[design])
    x, cluster, time = rng.normal(size=len(rows)), rows, None
    if design == "censored":
        hazard = np.exp(0.7 * x - 0.7)
        end, lost = rng.exponential(1 / hazard), rng.uniform(0, 2, len(rows))
        y, risk, time = end < lost, -np.expm1(-hazard), np.minimum(end, lost)
    else:
        risk = expit(x - (4 if design == "rare event" else 1))
        cluster = rows // 3 if design == "three rows a unit" else rows
        y, risk = (rng.random(len(rows)) < risk)[cluster], risk[cluster]
    ones, values = np.ones(len(rows)), np.empty((len(rows), 0))
    sample = Sample(
        values, 1.0 * y[:, None], ones, 0 * ones, ones, cluster, y, rows, follow_up=time
    )
    return Observed.of(sample, None if time is None else 1.0), risk


def covered(observed, risk):
    points = np.quantile(risk, [0.5, 0.9])
    large = recalibration.in_the_large(observed, risk)
    pairs = [
        (large["intercept"], 0),
        (large["log_ratio"], 0),
        (recalibration.slope(observed, observed.link(risk)), 1),
        (
            recalibration.smooth_curve(observed, risk, observed.sample.cluster, points),
            logit(points),
        ),
    ]
    return np.hstack([(found.low < truth) & (truth < found.high) for found, truth in pairs])


if __name__ == "__main__":
    print("intercept, observed over expected, slope, and the curve at two risks")
    rng = np.random.default_rng(1)
    for design in DESIGNS:
        print(design, np.mean([covered(*draw(design, rng)) for _ in range(RUNS)], axis=0))
