"""Held-out figures with no hold-out: python -m benchmarks.no_hold_out_rates"""

from benchmarks.rates import main
from simulations.no_hold_out_trials import DESIGNS, forest_auc, glm_auc, noise_credited

if __name__ == "__main__":
    main(
        {
            glm_auc: (200, list(DESIGNS)),
            forest_auc: (100, ["noise", "strong"]),
            noise_credited: (100, []),
        }
    )
