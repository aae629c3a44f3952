"""Commands for keypoint models: dataset, train, evaluate and predict."""

import shlex
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.options import Json, LibraryFile, Models
from mien.cli.output import count, progress_bar, say, show, show_json, show_table

if TYPE_CHECKING:
    from mien.datasets.evaluation import Evaluation
    from mien.datasets.summary import Summary
    from mien.training.loop import Epoch

RECIPE_NAMES = ("mien", "nose", "cnn", "cnn96", "resnet96", "resnet18", "heatmap", "teacher")
_QUIET_SECONDS = 5  # between lines about epochs

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA", help="Labelled faces: a folder, or a Kaggle, dlib or COCO file."
    ),
]
Model = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="A run's folder or .onnx file, or the shipped 68 or 15."),
]


def _known_recipe(name: str) -> str:
    if name not in RECIPE_NAMES:
        raise typer.BadParameter(
            f"there is no recipe {name!r}; choose from {', '.join(RECIPE_NAMES)}"
        )
    return name


def dataset(
    data: Data,
    draw: Annotated[
        Path, typer.Option(metavar="OUT", help="The picture of labelled and augmented samples.")
    ] = Path("samples.jpg"),
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Check labelled faces, and draw samples of them.

    Example: mien dataset training.csv --draw samples.jpg
    """
    from mien.datasets.reading import read_dataset
    from mien.datasets.sheets import samples
    from mien.datasets.summary import summarise
    from mien.media.writing import save_picture

    faces = read_dataset(*data)
    summary = summarise(faces)
    if as_json:
        show_json(asdict(summary))
    else:
        _show_summary(summary)
    if drawable := faces.only(e for e in faces.examples if e.image is not None and e.known.any()):
        save_picture(samples(drawable), draw)
        say(
            f"Drew {draw}: the first row as labelled, the others augmented; left points are orange."
        )


def train(
    data: Data,
    out: Annotated[
        Path,
        typer.Option("-o", "--out", metavar="RUN", help="The folder for the model and its report."),
    ],
    recipe: Annotated[
        str,
        typer.Option(metavar="NAME", callback=_known_recipe, help=f"{', '.join(RECIPE_NAMES)}."),
    ] = "mien",
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: the recipe's.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option("--learning-rate", "--lr", min=1e-9, metavar="RATE", help="The peak rate."),
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Faces in a step.")
    ] = None,
    sigma: Annotated[
        float | None,
        typer.Option(
            min=0, max=50, metavar="PX", help="Of heatmap's Gaussians: 3, or 0 for binary maps."
        ),
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start without the shipped or ImageNet weights.")
    ] = False,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32, metavar="N", help="For all that is random.")
    ] = 0,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Train a keypoint model. The same command goes on with a run that was stopped.

    Example: mien train labels.json -o run
    """
    if sigma is not None and recipe != "heatmap":
        raise typer.BadParameter("it goes with --recipe heatmap", param_hint="--sigma")
    from mien.cli.opening import settings_for
    from mien.datasets.reading import read_dataset
    from mien.training.run import train
    from mien.vision.keypoints import keypoint_model

    last_line = -float(_QUIET_SECONDS)

    def tell(epoch: "Epoch") -> None:
        nonlocal last_line
        if as_json:
            show_json(asdict(epoch))
        elif monotonic() > last_line + _QUIET_SECONDS:
            error = f"validation error {epoch.validation_error:.2f} px"
            say(f"Epoch {epoch.number}: loss {epoch.training_loss:.4g}, {error}")
            last_line = monotonic()

    try:
        run = train(
            read_dataset(*data),
            out,
            recipe=recipe,
            epochs=epochs,
            learning_rate=learning_rate,
            batch_size=batch_size,
            sigma=sigma,
            from_scratch=from_scratch,
            seed=seed,
            models=settings_for(library, models).pack.name,
            bar=progress_bar,
            on_epoch=tell,
        )
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from the last checkpoint.")
        raise
    if run.evaluation:
        _show_scores(run.evaluation, as_json)
        if not run.evaluation.faces.test_part():
            say("The data has no test faces. These chose the epoch, so expect worse on new ones.")
        say(f"Wrote {run.model} and {run.report}.")
        for terms in keypoint_model(run.model).card.licences:
            say(f"Licence: {terms}")
        say(f"Next: `mien detect PHOTO --keypoints {shlex.quote(str(run.model))} --draw OUT`.")


def evaluate(
    model: Model,
    data: Data,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Score a keypoint model on labelled faces.

    Example: mien evaluate run/model.onnx 300w/val
    """
    from mien.cli.opening import settings_for
    from mien.datasets.evaluation import evaluate
    from mien.datasets.reading import read_dataset
    from mien.vision.keypoints import keypoint_model

    pack = settings_for(library, models).pack.name
    with progress_bar("Scoring") as progress:
        scores = evaluate(model, read_dataset(*data), models=pack, progress=progress)
    _show_scores(scores, as_json)
    if keypoint_model(model).card.data == scores.faces.name and not scores.faces.test_part():
        say("The model was trained on data of this name. Expect worse on faces that are new to it.")


def predict(
    model: Model,
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA", help="Photos or folders, or Kaggle's test.csv."),
    ],
    out: Annotated[
        Path,
        typer.Option(
            "-o", "--out", metavar="FILE", help="A .csv, or a .json for COCO labels to train on."
        ),
    ],
    lookup: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Kaggle's IdLookupTable.csv. Default: the one beside test.csv."
        ),
    ] = None,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Write a model's points as a table, labels or for Kaggle.

    Example: mien predict run/model.onnx test.csv -o submission.csv
    """
    from mien.cli.opening import settings_for
    from mien.datasets.predictions import predict

    pack = settings_for(library, models).pack.name
    with progress_bar("Predicting") as progress:
        result = predict(model, data, out, lookup=lookup, models=pack, progress=progress)
    for error in result.errors:
        say(error)
    if as_json:
        show_json({"out": str(out), "faces": len(result.faces), "submission": result.submission})
    kind = "a submission for" if result.submission else "the points of"
    say(f"Wrote {kind} {count(len(result.faces), 'face')} to {out}.")
    if not len(result.faces) and out.suffix.lower() == ".json":
        say("Labels leave out faces that are small or doubtful, or that the model is unsure of.")
    if result.faces.cropped and not result.submission:
        say("For a Kaggle submission, give test.csv, and name IdLookupTable.csv with --lookup.")
    if result.errors:
        raise typer.Exit(1)


def _show_summary(data: "Summary") -> None:
    pictures = f"in {count(data.pictures, 'picture')}" if data.pictures else "without pixels"
    show(f"{data.format}: {count(data.faces, 'face')} {pictures}, {data.points} points each.")
    show(f"{data.complete:,} have every point, {data.partial:,} some and {data.unlabelled:,} none.")
    if gaps := [[f"{n:,}", f"{n / data.faces:.0%}", name] for name, n in data.missing.items()]:
        show_table(["Missing", "Share", "Point"], gaps)
    for number, note in (
        (data.test, "Set aside for testing"),
        (data.model_labelled, "Model-labelled"),
        (data.boxes_outside, "With a box that reaches outside the picture"),
        (data.groups, "People or photos, each kept on one side of a split"),
    ):
        if number:
            show(f"{note}: {number:,}.")
    if data.faces - data.unlabelled in data.missing.values():
        show("A point that no face has is left out of the model.")
    if not data.mirrored:
        show("Not every point has a known twin on the other side, so training will not mirror.")


def _show_scores(scores: "Evaluation", as_json: bool) -> None:
    both = {"model": scores.model, "mean shape": scores.mean_shape}
    if as_json:
        ours, usual = (
            {name: round(getattr(each, name), 3) for name in ("nme", "rmse", "failure_rate")}
            for each in both.values()
        )
        show_json(
            {"faces": len(scores.faces), "missed": scores.missed} | ours | {"mean_shape": usual}
        )
        return
    rows = [
        [name, f"{each.nme:.2f}%", f"{each.rmse:.2f} px", f"{each.failure_rate:.1f}%"]
        for name, each in both.items()
    ]
    show_table(["", "NME", "RMSE", "Failure rate"], rows)
    kind = "test face" if scores.faces.test_part() else "face"
    say(f"On {count(len(scores.faces), kind)}. NME is by {scores.unit}; a face fails above 8%.")
    if scores.missed:
        say(f"The detector missed {scores.missed:,}, which their labels framed instead.")
