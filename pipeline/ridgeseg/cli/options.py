"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Input = Annotated[
    str, Argument(metavar="INPUT", help="A folder, a zip, an image or a manifest; a path or a URL.")
]
Run = Annotated[str, Argument(metavar="RUN", help="A run folder made by `segment`.")]
OutRun = Annotated[str, Option(metavar="RUN", help="The run folder. Repeating a command resumes it.")]
Truth = Annotated[
    str | None, Option(metavar="DIR", help="Truth masks, mirrored or named as in the FVC benchmark.")
]
TruthForeground = Annotated[
    str | None,
    Option(
        metavar="white|black",
        help="The print's colour in truth masks. White, but black in the FVC benchmark.",
    ),
]
Method = Annotated[
    str,
    Option(metavar="NAME", help="blocknet, linear, pixel, mcmc, mcmc-ga, or your own as MODULE:FUNCTION."),
]
Model = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE", help="A shipped model (see `models`) or a trained file; else chosen per image."
    ),
]
Parameter = Annotated[
    list[str] | None, Option(metavar="NAME=NUMBER", help="A parameter of mcmc or mcmc-ga; may be repeated.")
]
Dpi = Annotated[
    float | None, Option(metavar="N", help="Overrules the files' tags, their names and the ridges.")
]
Database = Annotated[
    str | None, Option(metavar="NAME", help="Such as FVC2002/DB1 or SD27, when folder names do not say.")
]
Include = Annotated[str | None, Option(metavar="GLOB", help="Only paths that match, such as '*_B/*'.")]
Raw = Annotated[
    str | None, Option(metavar="WIDTHxHEIGHT[xBITS]", help="Also read sensor dumps that have no header.")
]
Prune = Annotated[
    bool, Option("--prune", help="Delete the results of prints that are no longer in the input.")
]
Seed = Annotated[int, Option(metavar="N", help="For the Markov chains, and for training.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Local worker processes; one for each usable core by default.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Timeout = Annotated[
    float, Option(metavar="SECONDS", help="An image that takes longer fails; large ones get more time.")
]
