"""Nearest neighbours, exact or approximate, and HVDM as their metric."""
