"""Runs any stage over a collection as a Dask graph that resumes. docs/architecture.md has the glossary."""
