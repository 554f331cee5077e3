"""The commands that make manifests, masks and models. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeseg.cli import options as o
from ridgeseg.cli.session import finish, importable, parameters_from, running

SEGMENTING = "ridgeseg.stages.segment"


def demo(
    out: Annotated[
        str, Option(metavar="DIR", help="Where the prints, their truth and the run go.")
    ] = "ridgeseg-demo",
    method: o.Method = "blocknet",
    workers: o.Workers = None,
) -> None:
    """Generate prints and take them through the whole pipeline."""
    with running("Segmenting", SEGMENTING, workers) as execution:
        from ridgeseg import Selection, Settings, segment_collection
        from ridgeseg.report.page import write_report
        from ridgeseg.storage import open_folder
        from ridgeseg.synthetic.collection import PRINTS, TRUTH, write_collection

        write_collection(open_folder(out))
        run = f"{out}/run" if method == "blocknet" else f"{out}/run-{method.replace(':', '-')}"
        summary = segment_collection(
            Selection(f"{out}/{PRINTS}", f"{out}/{TRUTH}"), run, Settings(importable(method)), execution
        )
        page = write_report([run]).page
    finish(f"{summary}\nMasks are in {run}/masks. Open {page} to see them.", summary.problems())


def manifest(
    input: o.Input,
    out: Annotated[
        str | None, Option(metavar="FILE.parquet", help="By default manifests/NAME.parquet.")
    ] = None,
    truth: o.Truth = None,
    truth_foreground: o.TruthForeground = None,
    dpi: o.Dpi = None,
    database: o.Database = None,
    include: o.Include = None,
    raw: o.Raw = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    timeout: o.Timeout = 30,
) -> None:
    """List a collection's prints in a Parquet file, to filter and feed back."""
    with running("Reading", "ridgeseg.stages.headers", workers, scheduler, timeout) as execution:
        from ridgeseg import Selection, write_manifest

        out = out or f"manifests/{Path(input).resolve().stem}.parquet"
        summary = write_manifest(
            Selection(input, truth, truth_foreground, database, dpi, include, raw), out, execution
        )
    finish(f"{summary}\nWrote {out}.", summary.problems())


def segment(
    input: o.Input,
    out: o.OutRun,
    truth: o.Truth = None,
    method: o.Method = "blocknet",
    model: o.Model = None,
    parameter: o.Parameter = None,
    dpi: o.Dpi = None,
    seed: o.Seed = 0,
    database: o.Database = None,
    include: o.Include = None,
    raw: o.Raw = None,
    truth_foreground: o.TruthForeground = None,
    postprocess: Annotated[bool, Option(help="Clean up the classifier's decisions.")] = True,
    cleaned: Annotated[
        bool, Option("--cleaned", help="Also write images with the background faded out.")
    ] = False,
    crops: Annotated[
        bool, Option("--crops", help="Also write images cropped to the mask; `regions` crops each finger.")
    ] = False,
    overlays: Annotated[bool, Option("--overlays", help="Also write images with the mask outlined.")] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Also write each pixel's probability of being fingerprint.")
    ] = False,
    prune: o.Prune = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    timeout: o.Timeout = 30,
) -> None:
    """Write a mask and a row of results for every print."""
    with running("Segmenting", SEGMENTING, workers, scheduler, timeout, input) as execution:
        from ridgeseg import Selection, Settings, segment_collection

        selection = Selection(input, truth, truth_foreground, database, dpi, include, raw)
        settings = Settings(
            importable(method),
            model,
            seed,
            postprocess,
            parameters_from(parameter),
            cleaned,
            crops,
            overlays,
            probabilities,
        )
        summary = segment_collection(selection, out, settings, execution, prune=prune)
    finish(f"{summary}\nMasks and results.parquet are in {out}.", summary.problems())


def evaluate(
    masks: Annotated[str, Argument(metavar="MASKS", help="A folder of masks from any tool, or a run.")],
    truth: o.Truth,
    out: o.OutRun,
    foreground: Annotated[
        str | None, Option(metavar="white|black", help="The print's colour in MASKS.")
    ] = None,
    truth_foreground: o.TruthForeground = None,
    database: o.Database = None,
    include: o.Include = None,
    overlays: Annotated[bool, Option("--overlays", help="Also draw each mask with its truth.")] = False,
    images: Annotated[
        str | None, Option(metavar="DIR", help="The prints to draw overlays on; implies --overlays.")
    ] = None,
    prune: o.Prune = False,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Score anyone's masks by the same measures."""
    with running("Scoring", SEGMENTING, workers, scheduler) as execution:
        from ridgeseg import Selection, evaluate_masks

        summary = evaluate_masks(
            Selection(masks, truth, truth_foreground, database, None, include),
            out,
            foreground,
            execution,
            overlays=overlays,
            images=images,
            prune=prune,
        )
    finish(f"{summary}\nresults.parquet is in {out}.", summary.problems())


def train(
    input: o.Input,
    out: Annotated[str, Option(metavar="FILE", help="The model file: ONNX for blocknet, otherwise JSON.")],
    truth: Annotated[
        str | None,
        Option(metavar="DIR|RUN", help="Masks to learn from; of a run, those accepted or corrected."),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="blocknet, linear or pixel.")] = "blocknet",
    model: Annotated[
        str | None, Option(metavar="START", help="The model to fine-tune, or to compare with.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="blocknet: start from nothing; takes over an hour.")
    ] = False,
    steps: Annotated[int | None, Option(metavar="N", help="blocknet: batches to train on.")] = None,
    hold_out: Annotated[
        str | None, Option(metavar="104,108|none", help="Fingers to score on; a quarter by default.")
    ] = None,
    dense_clusters: Annotated[
        bool, Option("--dense-clusters", help="linear: read CluD's inequality as D > 15.")
    ] = False,
    dpi: o.Dpi = None,
    seed: o.Seed = 0,
    database: o.Database = None,
    include: o.Include = None,
    raw: o.Raw = None,
    truth_foreground: o.TruthForeground = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Fit a model to your own images and masks."""
    with running("Training", "ridgeseg.training.worker_tasks", workers, scheduler) as execution:
        from ridgeseg import Selection, train

        trained = train(
            Selection(input, truth, truth_foreground, database, dpi, include, raw),
            out,
            method,
            model,
            from_scratch=from_scratch,
            steps=steps,
            hold_out=hold_out,
            dense_clusters=dense_clusters,
            seed=seed,
            execution=execution,
        )
    finish(f"{trained}\nWrote {out}; use it with --method {method} --model {out}.", trained.problems())


def models() -> None:
    """List the shipped models."""
    from ridgeseg.methods import METHODS
    from ridgeseg.models import shipped

    finish("\n".join(f"{method}: {', '.join(shipped(method))}" for method in METHODS if shipped(method)))


COMMANDS = (demo, manifest, segment, evaluate, train, models)
