"""Warping a picture triangle by triangle."""

import cv2
import numpy as np

from mien.geometry import Affine, Floats, Indices, Size

_SUBPIXEL_BITS = 4


def delaunay(points: Floats) -> Indices:
    """Triangles (T, 3) over points (N, 2). Of points in one place, the first stands for all."""
    low, extent = points.min(axis=0), np.ptp(points, axis=0).max()
    places = [tuple(each) for each in ((points - low) * 1000 / extent).round().tolist()]
    plane = cv2.Subdiv2D((-100_000, -100_000, 200_000, 200_000))  # Tighter, it loses the hull.
    plane.insert(places)
    corners = np.reshape(plane.getTriangleList(), (-1, 3, 2)).tolist()
    return np.array([[places.index(tuple(corner)) for corner in each] for each in corners])


def around(size: Size, margin: float = 0) -> Floats:
    """The corners and the middles of the sides (8, 2) of a picture."""
    shares = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)])
    points: Floats = shares * (np.array(size) - 1 + 2 * margin) - margin
    return points


def mesh_map(
    source: Floats, target: Floats, triangles: Indices, size: Size, elsewhere: Affine
) -> Floats:
    """For each pixel of a picture of `size`, the place (H, W, 2) in the source that it shows.

    Triangles that the move has turned over lie behind the others, and are left out.
    """
    before, after = (np.insert(points, 2, 1, axis=1)[triangles] for points in (source, target))
    facing = np.linalg.det(after) * np.sign(np.linalg.det(before)) > 1e-3
    maps = np.linalg.solve(after[facing], before[facing][..., :2])  # (T, 3, 2)
    maps = np.concatenate([[elsewhere[:2].T], maps]).astype(np.float32)
    labels = np.zeros(size[::-1], np.uint16)
    for label, corners in enumerate(
        (after[facing][..., :2] * 2**_SUBPIXEL_BITS).astype(np.int32), 1
    ):
        cv2.fillConvexPoly(labels, corners, (label,), shift=_SUBPIXEL_BITS)
    # As complex numbers, x and y are worked out together.
    per_x, per_y, offset = (
        row.take(labels) for row in np.ascontiguousarray(maps).view(np.complex64)[..., 0].T
    )
    x, y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    places: Floats = (per_x * x + per_y * y + offset).view(np.float32).reshape(*labels.shape, 2)
    return places
