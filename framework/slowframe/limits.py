"""The largest work that is accepted. Anything larger is refused before it starts."""

from slowframe.errors import BadInput

MAX_SIDE_PX = 16384
MAX_PIXELS = 8192 * 8192
MAX_FACTOR = 1000
MAX_RATE_FPS = 1_000_000
MAX_FRAMES = 5_000_000
MAX_TEMPLATE_FRAMES = 10_000
MAX_TEMPLATE_INPUT_FRAMES = 100_000


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        raise BadInput(
            f"Frames of {width}x{height} are over the limit of {MAX_SIDE_PX} pixels a side and "
            f"{MAX_PIXELS / 1e6:.0f} megapixels; scale the input down."
        )


def check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise BadInput(
            f"{frames:,} frames are over the limit of {MAX_FRAMES:,}; "
            "lower slow= or fps=, or pick a stretch with start= and end=."
        )


def check_template_input(frames: float) -> None:
    if frames > MAX_TEMPLATE_INPUT_FRAMES:
        raise BadInput(
            f"A template takes {MAX_TEMPLATE_INPUT_FRAMES:,} frames at most; "
            "pick a stretch with start= and end=."
        )
