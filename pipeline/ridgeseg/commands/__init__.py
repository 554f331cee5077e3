"""The Python functions behind the commands that work through a collection."""
