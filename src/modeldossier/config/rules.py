"""The rule-based measures."""

from modeldossier.config.section import Section


class RuleOptions(Section):
    trees: int = 100
    """The most trees to take rules from."""
