"""The run folder: its files, its rows of results, and which commands may write to it."""
