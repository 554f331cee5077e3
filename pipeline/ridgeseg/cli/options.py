"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Input = Annotated[str, Argument(metavar="INPUT", help="A folder, an image or a manifest; a path or a URL.")]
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
Method = Annotated[str, Option(metavar="NAME", help="blocknet, linear, pixel, mcmc or mcmc-ga.")]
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
    float | None, Option(metavar="N", help="Overrules the database's resolution and the files' tags.")
]
Database = Annotated[
    str | None, Option(metavar="NAME", help="Such as FVC2002/DB1 or SD27, when folder names do not say.")
]
Include = Annotated[str | None, Option(metavar="GLOB", help="Only paths that match, such as '*_B/*'.")]
Seed = Annotated[int, Option(metavar="N", help="For the Markov chains, and for training.")]
Workers = Annotated[int | None, Option(metavar="N", help="Local worker processes; all cores by default.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
Timeout = Annotated[
    float, Option(metavar="SECONDS", help="An image that takes longer fails; large ones get more time.")
]
