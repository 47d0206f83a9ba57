"""When a refresh asks for a review."""

from modeldossier.config.section import Section


class RefreshOptions(Section):
    psi_watch: float = 0.1
    """PSI from which a predictor is `watch`."""
    psi_shifted: float = 0.25
    """PSI from which a predictor is `shifted`."""
