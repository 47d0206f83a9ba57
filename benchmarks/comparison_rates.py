"""Coverage of paired differences and of ratios: python -m benchmarks.comparison_rates"""

from benchmarks.rates import main
from simulations.comparison_trials import decision_coverage, paired_coverage

LOANS = ("plain: 400", "2% events: 500", "2% events: 1500", "weights: 1000", "borrowers: 1500")
AMOUNTS = ("normal errors", "Pareto errors", "gamma costs", "lognormal costs", "lognormal claims")

if __name__ == "__main__":
    designs = [*LOANS, *(f"{design}: 600" for design in AMOUNTS)]
    main({paired_coverage: (400, designs), decision_coverage: (1000, LOANS)})
