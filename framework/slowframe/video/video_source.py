"""A video file as a source, or a refusal whose advice has been tried."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import ceil, floor
from pathlib import Path

from slowframe.errors import BadInput
from slowframe.limits import check_length
from slowframe.progress import Progress
from slowframe.video.frame import Frame
from slowframe.video.frame_reader import FrameReader
from slowframe.video.input_file import InputFile
from slowframe.video.reading import CachedFrames, Inspection, Observer, Reading, Source
from slowframe.video.sound import Sound
from slowframe.video.timing import clock_time, regularize
from slowframe.video.video_file import Break, VideoFile

_HUNDREDTH_S = Fraction(1, 100)  # the precision of the times in advice
_TRIES = 8
_TRIED_S, _TRIED_FRAMES = 5, 8  # of what was read before a break, only the end is tried again
_NOTES = {
    "interlaced": "The input is interlaced; the output is progressive.",
    "telecined": "The input is telecined film; its own frames and rate are restored.",
}


def open_video(path: Path, reading: Reading, progress: Progress, observe: Observer) -> Source:
    file = VideoFile(InputFile.at(path), reading)
    try:
        return _read(file, reading, progress, observe)
    except Break as found:
        raise _refusal(file, reading, found) from found


def _read(file: VideoFile, reading: Reading, progress: Progress, observe: Observer) -> Source:
    index, name = file.index, f"'{file.index.file.path}'"
    count, length_s = file.extent()
    check_length(count)
    reading.check_extent(count, count / reading.input_fps if reading.input_fps else length_s)
    if (first := file.prepare(length_s)) is None:
        reading.check_count(0, name)
    assert first is not None
    if note := _NOTES.get(file.fields):
        progress.note(note)
    keys: list[int] = []
    after: list[Frame] = []

    def frames() -> Iterator[Frame]:
        try:
            for position, picture in enumerate(file.pictures(reading.start_s)):
                if reading.end_s is not None and picture.time_s + file.slack_s >= reading.end_s:
                    if reading.frame_after:
                        after.append(file.frame(picture))
                    break
                if picture.decoded.key_frame:
                    keys.append(position)
                yield file.frame(picture)
        except Break as found:
            if reading.end_s is None or reading.end_s > found.until_s + file.slack_s:
                raise
        yield from after

    seen = Inspection(frames(), count * file.pictures_per_frame, progress, observe)
    reading.check_count(count := len(seen.times_s) - len(after), name)
    times_s, picture_rate = regularize(seen.times_s, index.tick_s, file.claimed_fps)
    first_s, rate_fps = seen.times_s[0], picture_rate / file.pictures_per_frame
    last_s = 1 / picture_rate
    if index.kind in ("gif", "apng"):  # their last frame has a delay of its own
        last_s = max(last_s, index.last_duration * index.tick_s)
    if reading.end_s is not None and (after or last_s > 1 / picture_rate):
        left_s = max(reading.end_s - seen.times_s[count - 1], 1 / picture_rate)
        last_s = min(times_s[-1] - times_s[-2] if after else last_s, left_s)
    duration_s = times_s[count - 1] + last_s
    scale = rate_fps / (reading.input_fps or rate_fps)
    read = CachedFrames(FrameReader(file, seen.times_s))
    return Source(
        seen.clip(read, range(len(times_s)), [scale * time_s for time_s in times_s]),
        frames=count,
        duration_s=scale * duration_s,
        rate_fps=rate_fps / scale,
        interval_s=scale / picture_rate,
        checksums=[*file.decoder.checksums.values(), hash(tuple(seen.times_s))],
        rate_origin="input_fps" if reading.input_fps else "the file's frame rate",
        capture_fps=None if reading.input_fps else file.header.capture_fps,
        offset_s=first_s,
        time_scale=scale,
        has_sound=file.header.has_sound,
        sound=_checked_sound(file, reading, first_s, first_s + duration_s),
        carried=file.header.carried_by(first.decoded, first_s, rate_fps),
        key_frames=tuple(keys) if file.header.predicted and len(keys) < count else None,
    )


def _checked_sound(
    file: VideoFile, reading: Reading, start_s: Fraction, end_s: Fraction
) -> Sound | None:
    if not (reading.sound and file.header.has_sound):
        return None
    sound = Sound(file.index, file.origin_s + start_s)
    if (broken := sound.first_damage(min(end_s, reading.end_s or end_s) - start_s)) is not None:
        raise Break("sound", start_s + broken[0], start_s + broken[1])
    return sound


def _refusal(file: VideoFile, reading: Reading, found: Break) -> BadInput:
    until_s, remedies = max(found.until_s, Fraction(0)), []
    if (end_s := _working_end(file, reading, until_s)) is not None:
        remedies.append(f"keep what comes before with end={clock_time(end_s)}")
    if end_s is None or found.cause == "size":
        start_s = _working_start(file.index.file, reading, found.resume_s)
        if start_s is not None:
            remedies.append(f"keep what follows with start={clock_time(start_s)}")
    if found.cause == "sound":
        remedies.append("leave the sound out with audio=none")
    path, where = file.index.file.path, f"at {clock_time(until_s)} ({float(until_s):.2f} s)"
    if found.cause == "size":
        advice = ", or ".join(remedies or ["convert it to one size"])
        return BadInput(f"'{path}' changes its frame size {where}; {advice}.")
    advice = ", or ".join(["get a whole copy", *remedies])
    return BadInput(f"The {found.cause} of '{path}' is truncated or damaged {where}; {advice}.")


def _working_end(file: VideoFile, reading: Reading, end_s: Fraction) -> Fraction | None:
    try:
        _checked_sound(file, reading, reading.start_s, end_s)
    except Break as earlier:
        end_s = earlier.until_s
    lead_s = max(Fraction(_TRIED_S), _TRIED_FRAMES * file.index.step * file.index.tick_s)
    with suppress(BadInput):
        for _ in range(_TRIES):
            end_s = Fraction(floor(100 * end_s), 100)
            if end_s <= reading.start_s:
                break
            tail = replace(reading, start_s=max(reading.start_s, end_s - lead_s), end_s=end_s)
            if (again := _break_in(file.index.file, tail)) is None:
                return end_s
            end_s = min(again.until_s, end_s - _HUNDREDTH_S)
    return None


def _working_start(file: InputFile, reading: Reading, start_s: Fraction | None) -> Fraction | None:
    with suppress(BadInput):
        for _ in range(_TRIES):
            if start_s is None or (reading.end_s is not None and start_s >= reading.end_s):
                break
            start_s = Fraction(ceil(100 * start_s), 100)
            if (again := _break_in(file, replace(reading, start_s=start_s))) is None:
                return start_s
            start_s = again.resume_s
    return None


def _break_in(file: InputFile, reading: Reading) -> Break | None:
    try:
        _read(VideoFile(file, reading), reading, Progress(), lambda frame: None)
    except Break as found:
        return found
    return None
