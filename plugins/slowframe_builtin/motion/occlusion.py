"""Which matches hold in both directions, and motion for the cells that have none."""

import numpy as np

from slowframe_builtin.motion.compiled import compiled, f32

_SLACK_PX, _SLACK_SHARE = 1.5, 0.1  # by which the way back may miss: fixed, and of the way's length
_STEP_COST, _MOTION_EDGE_COST = (
    6.0,
    20.0,
)  # in levels: of a step, and of a pixel of change in motion
_MOST_MOTION_EDGE_PX = 6.0


@compiled
def mutual(flow: np.ndarray, back: np.ndarray) -> np.ndarray:
    """Float32 (h, w): 1 where the match of a cell, in whole pixels, leads back to it, or else 0."""
    rows, columns, _ = flow.shape
    found = np.zeros((rows, columns), np.float32)
    for i in range(rows):
        for j in range(columns):
            dx, dy = flow[i, j, 0], flow[i, j, 1]
            slack = _SLACK_PX + _SLACK_SHARE * (abs(dx) + abs(dy))
            for p in range(max(i + (dy >> 1), 0), min(i + ((dy + 1) >> 1) + 1, rows)):
                for q in range(max(j + (dx >> 1), 0), min(j + ((dx + 1) >> 1) + 1, columns)):
                    if abs(dx + back[p, q, 0]) + abs(dy + back[p, q, 1]) <= slack:
                        found[i, j] = 1
    return found


@compiled
def filled(
    flow: np.ndarray, known: np.ndarray, colours: np.ndarray, onward: np.ndarray
) -> np.ndarray:
    """Float32 flow in which each unknown cell moves as the nearest known one on its own surface.

    Nearness is geodesic, as in EpicFlow (Revaud et al., 2015). A step costs more across an edge in
    the (h, w, 4) `colours`, or in `onward`, the flow to the other neighbouring frame. That frame
    still shows what is about to be covered.
    """
    rows, columns = known.shape
    result, distance = flow.astype(np.float32), (1 - known) * f32(1e9)
    for way in (1, -1, 1):
        for row in range(rows):
            for column in range(columns):
                i, j = (row, column) if way > 0 else (rows - 1 - row, columns - 1 - column)
                if known[i, j]:
                    continue
                for p, q in ((i, j - way), (i - way, j)):
                    if not (0 <= p < rows and 0 <= q < columns):
                        continue
                    edge = abs(onward[i, j, 0] - onward[p, q, 0])
                    edge += abs(onward[i, j, 1] - onward[p, q, 1])
                    step = _STEP_COST + _MOTION_EDGE_COST * min(edge, _MOST_MOTION_EDGE_PX)
                    for c in range(3):
                        step += abs(f32(colours[i, j, c]) - f32(colours[p, q, c]))
                    if distance[p, q] + step < distance[i, j]:
                        distance[i, j] = distance[p, q] + step
                        result[i, j, 0], result[i, j, 1] = result[p, q, 0], result[p, q, 1]
    return result
