"""How often verdicts, causes and rank ranges are right: python -m benchmarks.verdict_rates"""

from benchmarks.rates import main
from simulations import censored_trials as censored
from simulations import verdict_trials as trials

BOTH = ["gaussian", "binomial"]

if __name__ == "__main__":
    main(
        {
            trials.dependent_noise: (200, trials.DEPENDENT),
            trials.dependent_effect: (100, trials.DEPENDENT),
            trials.curve_proxy: (200, BOTH),
            trials.interaction_proxy: (200, BOTH),
            trials.threshold_proxy: (200, ["binomial"]),
            trials.proxy_with_an_effect: (50, BOTH),
            trials.weak_effects: (100, []),
            trials.pure_noise: (200, BOTH),
            trials.repeated_customers: (200, BOTH),
            trials.correlated_null: (200, BOTH),
            trials.power: (50, BOTH),
            trials.causes: (50, BOTH),
            trials.chance_gaps: (50, BOTH),
            trials.rank_coverage: (50, BOTH),
            censored.censored_noise: (200, censored.NULL_DESIGNS),
            censored.censored_noise_in_many_rows: (60, censored.HARD_DESIGNS),
            censored.censored_power: (200, []),
            censored.forest_risks: (10, ["2000"]),
        }
    )
