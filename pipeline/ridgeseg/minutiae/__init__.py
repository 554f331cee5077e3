"""Feeds masks to minutiae extraction, and judges them by how well prints then match."""
