"""How often the challenge of a frozen model is right: python -m benchmarks.challenge_rates"""

from benchmarks.rates import main
from simulations import challenge_trials as trials

FAMILIES = list(trials.SIZE)

if __name__ == "__main__":
    main(
        {
            trials.correct_model: (200, trials.INDEPENDENT),
            trials.correct_on_dependent_rows: (200, trials.DEPENDENT),
            trials.fitted_on_these_rows: (200, []),
            trials.miscalibrated: (100, ["binomial", "multinomial"]),
            trials.omitted_predictor: (60, FAMILIES),
            trials.wrong_shape: (60, FAMILIES),
            trials.reliance_on_noise: (60, FAMILIES),
            trials.mostly_noise: (40, []),
            trials.shape_of_the_main_predictor: (40, []),
            trials.omitted_beside_a_proxy: (50, []),
            trials.omitted_interaction: (50, []),
        }
    )
