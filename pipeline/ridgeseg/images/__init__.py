"""Bytes to upright 8-bit grey plus resolution, and back: the only code that knows file formats."""
