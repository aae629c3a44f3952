"""Choosing the match cutoff and the detection threshold from the user's own photos."""

import math
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

import numpy as np

from mien.errors import MienError
from mien.geometry import Floats, Indices
from mien.media.folders import Found, PathLike, person_folders, walk
from mien.media.kinds import Kind
from mien.media.parallel import Progress
from mien.models.weights import choose_pack
from mien.people.neighbours import distance_blocks
from mien.people.reading import PhotoResult, analyse, locate, read_files
from mien.vision.pipeline import search_for
from mien.vision.quality import LEAST_DESCRIBED_SIZE, main_face

BIN_WIDTH = 1e-4  # of distance; pairs are counted in bins, since there may be 10**8 of them
CHECK_INPUT = "check what pixels it takes, and say so as in my.onnx,0..255,bgr"
_BINS = round(2 / BIN_WIDTH) + 1
_LEAST_EVENTS = 3  # a rate is read off the data only if this many false matches are expected
_LEAST_STRANGER_PAIRS = 10
# A user's own model has no default to bound a fitted curve. Fitted to ten of LFW's people, that
# curve overshoots by up to a half for the networks measured, and by far more for fewer people.
_LEAST_PEOPLE_FOR_OWN, _FITTED_SHARE_FOR_OWN = 10, 0.7


@dataclass(frozen=True, eq=False)
class Calibration:
    models: str
    false_match_rate: float
    cutoff: float
    extrapolated: bool  # too few pairs for the rate: a fitted curve is used, with caution
    same: Indices  # how many pairs of one person fall in each bin of distance
    different: Indices
    face_scores: Floats
    false_scores: Floats  # the best score in each photo without faces
    threshold: float | None
    left_out: int  # photos with no clear main face
    unreadable: list[PhotoResult]

    @property
    def true_match_rate(self) -> float | None:
        """The share of one person's pairs that match at the cutoff."""
        matched = self.same[: round(self.cutoff / BIN_WIDTH)].sum()
        return float(matched / self.same.sum()) if self.same.any() else None


def calibrate(
    folder: PathLike,
    *,
    false_match_rate: float = 1e-5,
    without_faces: PathLike | None = None,
    false_face_rate: float = 0.01,
    models: str | None = None,
    progress: Progress | None = None,
) -> Calibration:
    """Measures a folder with a subfolder for each person, and optionally one without faces.

    The cutoff lets `false_match_rate` of strangers' pairs match, and the threshold finds a face
    in `false_face_rate` of the photos that have none.
    """
    if not (0 < false_match_rate < 1 and 0 <= false_face_rate < 1):
        raise MienError("a rate is a share between 0 and 1, such as 0.0001")
    pack = choose_pack(models)
    labelled = [(name, file) for name, path in person_folders(folder) for file in walk([path])]
    empty: list[Found] = list(walk([without_faces])) if without_faces is not None else []
    report = progress or (lambda done, total: None)

    faces, left_out, unreadable = {}, 0, []
    readings = read_files(
        [file for _, file in labelled], partial(analyse, pack=pack, threshold=None)
    )
    for done, ((name, file), reading) in enumerate(zip(labelled, readings, strict=True), 1):
        face = reading.analysis and main_face(reading.analysis.faces, reading.analysis.size)
        if face and face.size >= LEAST_DESCRIBED_SIZE:
            faces[reading.digest] = (name, face)  # Copies of a photo count once.
        elif reading.error:
            unreadable.append(PhotoResult(file.path, error=reading.error))
        else:
            left_out += reading.kind is Kind.PHOTO
        report(done, len(labelled) + len(empty))
    people = np.unique([name for name, _ in faces.values()], return_inverse=True)[1]
    if pack.is_own and (np.bincount(people) > 1).sum() < _LEAST_PEOPLE_FOR_OWN:
        raise MienError(
            f"{folder}: too few faces for a model of your own; "
            f"give {_LEAST_PEOPLE_FOR_OWN} people a subfolder of two or more photos each"
        )
    same, different = _count_pairs(np.array([f.descriptor for _, f in faces.values()]), people)
    if different.sum() < _LEAST_STRANGER_PAIRS:
        raise MienError(f"{folder}: too few faces; give several people a subfolder of photos each")

    floor = search_for(pack).detector.hint_score
    false_scores = []
    readings = read_files(empty, partial(locate, pack=pack, threshold=floor))
    for done, reading in enumerate(readings, len(labelled) + 1):
        if reading.analysis:
            false_scores.append(max([floor, *(face.score for face in reading.analysis.faces)]))
        elif reading.error:
            unreadable.append(PhotoResult(reading.file.path, error=reading.error))
        report(done, len(labelled) + len(empty))
    threshold = None
    if without_faces is not None:
        if not false_scores:
            raise MienError(f"{without_faces}: no photo could be read there")
        quantile = np.quantile(false_scores, 1 - false_face_rate, method="higher")
        # Stray faces among those photos must not hide clear ones, nor a few photos lower the bar.
        threshold = min(math.floor(quantile * 1000 + 1) / 1000, pack.detector.sure_score)
        if len(false_scores) * false_face_rate < 1:
            threshold = max(threshold, pack.detector.threshold)

    extrapolated = bool(different.sum() * false_match_rate < _LEAST_EVENTS)
    cutoff = _cutoff(different, false_match_rate, extrapolated)
    if cutoff < 10 * BIN_WIDTH:
        raise MienError(
            "the same face is in different people's folders; sort those out first"
            + (f". Or else the model cannot tell faces apart; {CHECK_INPUT}" if pack.is_own else "")
        )
    if extrapolated:
        cutoff = min(cutoff, pack.descriptor.cutoff or round(_FITTED_SHARE_FOR_OWN * cutoff, 4))
    return Calibration(
        pack.name,
        false_match_rate,
        cutoff,
        extrapolated,
        same,
        different,
        np.array([face.score for _, face in faces.values()]),
        np.array(false_scores),
        threshold,
        left_out,
        unreadable,
    )


def _count_pairs(descriptors: Floats, people: Indices) -> tuple[Indices, Indices]:
    counts = np.zeros(2 * _BINS, np.int64)
    for start, distances in distance_blocks(descriptors, descriptors):
        rows = np.arange(start, start + len(distances))[:, None]
        bins = (distances.clip(0, 2) / BIN_WIDTH).astype(np.int32)
        bins[people[rows] != people] += _BINS
        counts += np.bincount(bins[rows < np.arange(len(people))], minlength=len(counts))
    return counts[:_BINS], counts[_BINS:]


def _cutoff(different: Indices, rate: float, extrapolate: bool) -> float:
    allowed = math.floor(rate * different.sum())
    cutoff = float(np.searchsorted(np.cumsum(different), allowed, side="right") * BIN_WIDTH)
    if extrapolate:
        # The square root of a distance (a chord's length) is closer to a bell curve for any model.
        roots = np.sqrt((np.arange(_BINS) + 0.5) * BIN_WIDTH)
        mean = np.average(roots, weights=different)
        spread = math.sqrt(np.average((roots - mean) ** 2, weights=different))
        cutoff = min(cutoff, max(mean + NormalDist().inv_cdf(rate) * spread, 0) ** 2)
    return round(cutoff, 4)
