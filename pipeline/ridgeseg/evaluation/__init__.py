"""Measures of one mask, and statistics over many."""
