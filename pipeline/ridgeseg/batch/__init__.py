"""Runs a job over a collection: shards, Dask, worker processes, resume and the run folder."""
