"""Steadying a face's 68 points from frame to frame.

Like the One Euro filter, it smooths hard at rest and hardly at all in motion. It goes by how far
the points have got from their smoothed places, rather than by a smoothed speed, so its lag has a
bound. The head and each part of the face are judged apart, so a blink does not unsettle the jaw.
"""

import math

import numpy as np

from mien.geometry import Floats, as_complex

_RESTING_SECONDS = 0.25  # the time constant at rest
# Eye spans of movement at which half of it is followed at once. The lag stays under half of this.
_HEAD_GIVE = 0.012
_PARTS = {0: 0.05, 17: 0.03, 27: 0.03, 36: 0.008, 42: 0.008, 48: 0.02}  # by their first point
_STARTS, _GIVES = np.array(list(_PARTS)), np.array(list(_PARTS.values()))
_SIZES = np.diff(_STARTS, append=68)
_SPANS_A_SPREAD = 1.55  # the eye span, over the points' root mean square distance from their middle


def smoothed(before: Floats, seen: Floats, seconds: float) -> Floats:
    """The points (68, 2) to show, given those shown so many seconds ago and those just seen."""
    old, new = as_complex(before), as_complex(seen)
    centred = old - old.sum() / len(old)
    spread = np.vdot(centred, centred).real
    head = new.sum() / len(new) + centred * (np.vdot(centred, new) / spread) - old
    face = new - old - head
    span_squared = _SPANS_A_SPREAD**2 * spread / len(old)
    at_rest = math.exp(-seconds / _RESTING_SECONDS)
    head_moved = np.vdot(head, head).real / len(old) / span_squared
    parts_moved = np.add.reduceat(np.abs(face) ** 2, _STARTS) / _SIZES / span_squared
    head_lag = at_rest / (1 + head_moved / _HEAD_GIVE**2)
    parts_lag = at_rest / (1 + parts_moved / _GIVES**2)
    points: Floats = (
        (new - head_lag * head - parts_lag.repeat(_SIZES) * face).view(float).reshape(-1, 2)
    )
    return points
