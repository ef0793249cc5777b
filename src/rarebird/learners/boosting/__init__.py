"""Gradient-boosted trees on binned columns, for the default's blend."""
