"""`slowframe interpolate`: scan, plan, fit, render, encode."""

from dataclasses import replace

from slowframe.config.parts import Part
from slowframe.contracts import Method
from slowframe.errors import BadInput
from slowframe.fit_store import FitStore, SavedFit, damaged
from slowframe.interpolation.plan import Plan
from slowframe.interpolation.result import Interpolation
from slowframe.interpolation.scan import Scan
from slowframe.interpolation.timemap import TimeMap
from slowframe.jobs.interpolate.rendering import Rendering
from slowframe.jobs.interpolate.settings import InterpolateSettings
from slowframe.jobs.job import Job
from slowframe.registry import registry
from slowframe.reporting.interpolation import describe
from slowframe.run import Run
from slowframe.video.codecs import CONTAINERS
from slowframe.video.output import Pipe
from slowframe.video.source import open_source


def interpolate(settings: InterpolateSettings, run: Run) -> Interpolation:
    """Every setting is checked before the input is read, and the input before any work.

    With no output and no run folder, the frames come back in the result.
    """
    footage = settings.footage()
    output = settings.named_output(footage)
    if (target := settings.save_fit) and (target.exists() or not target.parent.is_dir()):
        raise BadInput(f"save_fit={target} must be a new name in a folder that exists.")
    saved = SavedFit.read(settings.load_fit) if settings.load_fit else None
    if saved:
        chosen, method = _saved_method(saved, settings)
    else:
        chosen, method = settings.method, settings.method.build()
    if settings.extrapolate and not getattr(method, "extrapolates", False):
        raise BadInput(f"{chosen.name} cannot extrapolate; use method=deeplle_motion.")
    if settings.extrapolate and settings.loop:
        raise BadInput("A loop goes on into its first frame; leave out extrapolate= or loop=.")
    if settings.shards > 1 and (run.launch is None or isinstance(output, Pipe)):
        raise BadInput("shards= needs the slowframe command and a file to write; leave it out.")
    run.fits = FitStore(saved=saved)

    scan = Scan(find_cuts=settings.cuts == "hold")
    with_sound = output.suffix in CONTAINERS if output else run.folder is not None
    # A fit of version 1 has no network for a window that reaches past the stretch.
    reading = settings.reading_for(with_sound, frame_after=run.fits.format_version > 1)
    source = open_source(footage, reading, run, scan.observe)
    if settings.loop:
        source = replace(source, clip=source.clip.looped(source.duration_s))
        scan.observe(source.clip[0], may_be_cut=False)
    shots = scan.shots(source.clip, source.interval_s, settings.repeats == "remake")
    output = output or settings.default_output(run.folder, source.clip.format)
    rate_fps = settings.fps or source.rate_fps
    plan = Plan(
        [shot.times_s for shot in shots.clips],
        source.duration_s + max(settings.extrapolate - 1, 0) * source.interval_s,
        TimeMap(settings.factor, settings.ramps(source)),
        output.usable_rate(rate_fps, run) if output else rate_fps,
        settings.extrapolate > 0,
    )
    cuts = [cut for cut in shots.cuts if cut < source.frames]
    result = Interpolation(
        method=chosen.name,
        input_frames=source.frames,
        frames=plan.count,
        fps=plan.rate_fps,
        duration_s=plan.duration_s,
        cuts=cuts,
        cuts_s=[source.input_time(source.clip.times_s[cut]) for cut in cuts],
        repeats=shots.repeats,
    )
    rendering = Rendering(settings, source, shots, plan, chosen, method, run)
    return rendering.into_file(output, result) if output else rendering.into_memory(footage, result)


def _saved_method(saved: SavedFit, settings: InterpolateSettings) -> tuple[Part, Method]:
    """A saved fit brings its own method, but runs on this run's device and never trains."""
    option = dict(saved.method)
    if isinstance(option.get("fitting"), dict):
        option["fitting"] = option["fitting"] | {"trainer": settings.trainer}
    try:
        chosen = Part.of("method", option)
        if migrated := getattr(registry().load("method", chosen.name), "migrated", None):
            chosen = replace(chosen, options=migrated(chosen.options, saved.format_version))
        return chosen, chosen.build()
    except (LookupError, TypeError) as error:
        raise damaged(saved.folder, repr(error)) from error
    except BadInput as error:
        raise damaged(saved.folder, str(error).partition(";")[0].rstrip(".")) from error


JOB = Job(InterpolateSettings, interpolate, describe)
