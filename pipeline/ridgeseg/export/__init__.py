"""Writes a run's fingers in the formats that other systems read. docs/export.md describes each."""
