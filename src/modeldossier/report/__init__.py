"""Figures, display tables and rendering. Nothing here computes a statistic."""
