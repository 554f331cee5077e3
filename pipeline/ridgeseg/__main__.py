"""`python -m ridgeseg` is the `ridgeseg` command."""

from ridgeseg.cli import main

main()
