"""Audited reports on which predictors matter, and which of those conclusions hold."""
