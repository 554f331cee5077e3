"""Fitting models to images that have masks."""
