"""FFmpeg's filters as functions on streams of PyAV frames."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from typing import TypeVar, cast

import av

AnyFrame = TypeVar("AnyFrame", av.VideoFrame, av.AudioFrame)


def filtered(
    frames: Iterable[AnyFrame], *filters: tuple[str, str], rate_fps: Fraction = Fraction(25)
) -> Iterator[AnyFrame]:
    """Pass frames through a chain of (filter, arguments). They need a `time_base`."""
    frames = iter(frames)
    if not filters:
        yield from frames
        return
    if (first := next(frames, None)) is None:
        return
    graph: av.filter.Graph = av.filter.Graph()
    sink = "buffersink" if isinstance(first, av.VideoFrame) else "abuffersink"
    nodes = [
        source_node(graph, first, rate_fps),
        *(graph.add(*f) for f in filters),
        graph.add(sink),
    ]
    graph.link_nodes(*nodes).configure()
    for frame in chain([first], frames, [None]):
        graph.push(frame)
        yield from cast(Iterator[AnyFrame], drain(graph))


def source_node(
    graph: av.filter.Graph, like: av.VideoFrame | av.AudioFrame, rate_fps: Fraction = Fraction(25)
) -> av.filter.context.FilterContext:
    if isinstance(like, av.AudioFrame):
        return graph.add_abuffer(
            sample_rate=like.sample_rate,
            format=like.format.name,
            layout=like.layout.name,
            time_base=like.time_base,
        )
    return graph.add(
        "buffer",
        f"video_size={like.width}x{like.height}:pix_fmt={like.format.name}:pixel_aspect=1/1:"
        f"time_base={like.time_base}:colorspace={like.colorspace}:range={like.color_range}:"
        f"frame_rate={rate_fps}",
    )


def drain(graph: av.filter.Graph) -> Iterator[av.VideoFrame | av.AudioFrame]:
    """The frames that a graph has ready."""
    while True:
        try:
            yield graph.pull()
        except (av.BlockingIOError, av.EOFError):
            return
