"""Scientists' pictures: axes, calibration, depth, orientation and order."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from media import pan, psnr, read_folder, read_video
from slowframe.errors import BadInput
from slowframe.video.ordering import in_order
from slowframe.video.stills import read_picture

FRAMES = pan(6)[..., 0].astype(np.uint16) * 16
IMAGEJ = {"axes": "TYX", "finterval": 10, "tunit": "ms", "unit": "micron"}
OME = {"axes": "TYX", "TimeIncrement": 0.01, "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
STACKS = {
    "ome": {"ome": True, "metadata": OME},
    "imagej": {"imagej": True, "resolution": (4, 4), "metadata": IMAGEJ},
    "large": {
        "imagej": True,
        "truncate": True,
        "resolution": (4, 4),
        "metadata": IMAGEJ,
        "byteorder": ">",
    },
}


@pytest.mark.parametrize("kind", STACKS)
def test_a_stack_keeps_its_values_real_time_and_pixel_size(slow, kind):
    tifffile.imwrite("in.tif", FRAMES, **STACKS[kind])
    assert slow("in.tif", "out.tif").result["fps"] == 100
    with tifffile.TiffFile("out.tif") as made:
        assert made.series[0].axes == "TYX" and np.array_equal(made.asarray()[::2], FRAMES)
        if kind == "ome":
            pixels = tifffile.xml2dict(made.ome_metadata)["OME"]["Image"]["Pixels"]
            assert (pixels["TimeIncrement"], pixels["PhysicalSizeX"]) == (0.005, 0.25)
        else:
            assert (made.imagej_metadata["finterval"], made.pages[0].resolution) == (0.005, (4, 4))


def test_a_time_lapse_plays_at_a_watchable_rate_and_keeps_its_real_one(slow):
    tifffile.imwrite("in.tif", FRAMES, imagej=True, metadata={"axes": "TYX", "finterval": 60})
    assert slow("in.tif", "out.tif").result["fps"] == 25
    with tifffile.TiffFile("out.tif") as made:
        assert made.imagej_metadata["finterval"] == 30


@pytest.mark.parametrize("kind", ["ome", "imagej"])
@pytest.mark.parametrize(
    ("axes", "name"), [("CYX", "channels"), ("ZYX", "slices"), ("TCYX", "channels")]
)
def test_only_time_is_taken_for_time(refusal, kind, axes, name):
    frames = FRAMES.reshape(3, 2, 48, 64) if len(axes) == 4 else FRAMES
    tifffile.imwrite("in.tif", frames, metadata={"axes": axes}, **{kind: True})
    assert name in refusal("interpolate", "in.tif", "out.mp4")


def test_pages_that_were_written_one_by_one(slow):
    with tifffile.TiffWriter("in.tif") as tiff:
        for frame in FRAMES:
            tiff.write(frame)
    slow("in.tif", "out/", "slow=1")
    assert np.array_equal(read_folder("out"), FRAMES)


@pytest.mark.parametrize("output", ["out.mp4", "out.gif", "out.mov"])
def test_twelve_bits_are_visible_in_a_video(slow, output):
    frames = FRAMES.copy()
    frames[:, 0, 0] = 65535
    tifffile.imwrite("in.tif", frames, photometric="minisblack")
    assert "0 is black and 4095 is white" in slow("in.tif", output, "slow=1").err
    assert psnr(read_video(output)[:, 2:, :, 1], FRAMES[:, 2:] / 16) > 34


def test_faint_contrast_on_a_high_level_is_visible(slow):
    tifffile.imwrite("in.tif", FRAMES // 8 + 30000, photometric="minisblack")
    slow("in.tif", "out.mp4")
    assert read_video("out.mp4").std() > 30


def test_a_deep_ppm_keeps_its_depth():
    pixels = pan(1)[0].astype(np.uint16) * 251
    Path("a.ppm").write_bytes(b"P6 64 48 65535\n" + pixels.astype(">u2").tobytes())
    assert np.array_equal(read_picture(Path("a.ppm")), pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_pictures_are_turned_as_pillow_turns_them(suffix, orientation):
    image = Image.fromarray(pan(1)[0])
    image.getexif()[0x112] = orientation
    if suffix == "tif":
        tifffile.imwrite("a.tif", np.asarray(image), extratags=[(0x112, "H", 1, orientation)])
    else:
        image.save(f"a.{suffix}", exif=image.getexif(), lossless=True)
    assert np.array_equal(read_picture(Path(f"a.{suffix}")), ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    "names",
    [
        "Img-00002 Img-00001 Img000000 Img000001",
        "t_-3 t_-2 t_-1",
        "frame-1 frame-2 frame-10",
        "t_0.0 t_0.05 t_0.1 t_0.2",
        "t-0.5 t0 t0.25 t0.5 t1",
        "0.25 0.5 0.75 1.0",
        "shot1.8 shot1.9 shot1.10 shot1.11",
        "2020-01-31_23.59.59 2020-02-01_00.00.00 2020-02-01_00.00.01",
        "a b2 b10",
        "slice_1 slice_2",
    ],
)
def test_names_in_order(names):
    files = [Path(f"{name}.png") for name in names.split()]
    assert in_order(files[::-1]) == files


@pytest.mark.parametrize(
    ("names", "cause"),
    [("1.3 1.25 1.9", "order"), ("1 01 2", "order"), ("t0_c0 t0_c1 t1_c0 t1_c1", "channels")],
)
def test_names_in_no_clear_order(names, cause):
    with pytest.raises(BadInput, match=cause):
        in_order([Path(f"{name}.png") for name in names.split()])
