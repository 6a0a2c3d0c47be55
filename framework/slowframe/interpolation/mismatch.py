"""How unlike two small pictures are, once motion and exposure are allowed for."""

from dataclasses import dataclass

import cv2
import numpy as np

from slowframe.video.frame import resized
from slowframe.video.warp import pixel_grid, quick_flow, warped

CUT_MISMATCH = 0.22  # ordinary motion stays under this
THUMBNAIL_SIZE = (80, 48)  # a cut shows in the layout alone, and flow is cheap at this size
VISIBLE_CHANGE = 4 / 255

_FLAT_CONTRAST = 0.02  # of the full range: below it, a picture has no pattern to match
_LEAST_OVERLAP = 0.45  # a shift that leaves less of the picture in view could match anything
_WINDOW_AREA = (0.04, 0.9)  # of the picture
# This share of each of a window's four sides changes. No moving thing is so square.
_WINDOW_EDGE = 0.7
_LEAST_BOX_PX = 16


@dataclass
class Comparer:
    """Its pictures are float RGB. A mismatch is a share of their contrast, and 0 for equal ones."""

    span: float = 1.0
    """The range of values that counts as full."""

    def whole(self, first: np.ndarray, second: np.ndarray) -> float:
        first, second = (resized(picture, THUMBNAIL_SIZE) for picture in (first, second))
        floor = _FLAT_CONTRAST * self.span
        spreads = [float(cv2.meanStdDev(picture)[1].mean()) for picture in (first, second)]
        means = [np.float32(cv2.mean(picture)[:3]) for picture in (first, second)]
        plain = float(cv2.absdiff(first, second).mean() / (np.mean(spreads) + floor))
        if plain < CUT_MISMATCH / 4:
            return plain
        # A change of exposure keeps hue, so one gain and one offset serve all three channels.
        levels = [(mean.mean(), spread + floor) for mean, spread in zip(means, spreads)]
        a, b = ((p - np.float32(m)) / np.float32(s) for p, (m, s) in zip((first, second), levels))
        left = _unexplained(a, b)
        if min(spreads) < floor:  # a flat picture has no pattern to recognise under other light
            left = max(left, float(np.abs(means[0] - means[1]).mean()) / (5 * floor))
        return min(plain, left)

    def in_window(self, first: np.ndarray, second: np.ndarray) -> float:
        """Within a rectangle that changes while its surround does not, such as between bars."""
        changed = cv2.morphologyEx(self._changed(first, second), cv2.MORPH_CLOSE, None)
        count, _, parts, _ = cv2.connectedComponentsWithStats(changed)
        if count < 2:
            return 0.0
        x, y, width, height, _ = max(parts[1:], key=lambda part: part[cv2.CC_STAT_AREA])
        box = np.s_[y + 1 : y + height - 1, x + 1 : x + width - 1]
        inner = changed[box]
        if not _WINDOW_AREA[0] < inner.size / changed.size < _WINDOW_AREA[1]:
            return 0.0
        edges = inner[0], inner[-1], inner[:, 0], inner[:, -1]
        square = min(edge.mean() for edge in edges) > _WINDOW_EDGE
        return self.whole(first[box], second[box]) if square else 0.0

    def where_changed(self, first: np.ndarray, second: np.ndarray) -> float:
        """Within the box around all that changes, such as the words on a slide."""
        x, y, width, height = cv2.boundingRect(self._changed(first, second))
        if min(width, height) == 0:
            return 0.0
        more_x, more_y = (max(_LEAST_BOX_PX - side, 0) // 2 for side in (width, height))
        box = np.s_[
            max(y - more_y, 0) : y + height + more_y, max(x - more_x, 0) : x + width + more_x
        ]
        return self.whole(first[box], second[box])

    def _changed(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        red, green, blue = cv2.split(cv2.absdiff(first, second))
        return (cv2.max(cv2.max(red, green), blue) > VISIBLE_CHANGE * self.span).astype(np.uint8)


def _unexplained(first: np.ndarray, second: np.ndarray) -> float:
    a, b = (np.clip(128 + 50 * p.mean(axis=2), 0, 255).astype(np.uint8) for p in (first, second))
    shift = np.float32(cv2.phaseCorrelate(np.float32(a), np.float32(b))[0])
    flow = cv2.GaussianBlur(quick_flow(a, b), (0, 0), 2)
    errors = []
    # A fine, repeating pattern pulls the shift's fraction aside.
    for motion in (flow, *(np.broadcast_to(s, flow.shape) for s in (shift, shift.round()))):
        moved = pixel_grid(*a.shape) + motion
        seen = ((moved > -1) & (moved < THUMBNAIL_SIZE)).all(axis=2)
        if seen.mean() > _LEAST_OVERLAP:
            errors.append(float(cv2.absdiff(first, warped(second, motion))[seen].mean()))
    return min(errors, default=np.inf)
