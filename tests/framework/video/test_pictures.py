"""Geometry, colour and depth come out as they went in."""

from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

from media import (
    decoded,
    pan,
    psnr,
    read_folder,
    read_video,
    write_folder,
    write_telecined,
    write_video,
)

COLOUR = (200, 40, 60)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_rotation_and_mirroring(slow, degrees, mirror):
    frames = pan(3)
    write_video("in.mp4", frames, setup=lambda s: s.set_display_rotation(degrees, hflip=mirror))
    slow("in.mp4", "out.mp4")
    upright = np.rot90(frames, degrees // 90, axes=(1, 2))
    assert psnr(read_video("out.mp4")[::2], upright[:, :, ::-1] if mirror else upright) > 33
    assert decoded("out.mp4")[0].rotation == 0


@pytest.mark.parametrize("size", [(65, 49), (1, 1), (2, 7), (3, 200)])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mov", "webm"])
def test_odd_and_tiny_sizes_are_kept(slow, size, suffix):
    frames = pan(3, size)
    slow(write_folder("in", frames), f"out.{suffix}", "method=flow")
    assert psnr(read_video(f"out.{suffix}")[::2], frames) > 28


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_non_square_pixels(slow, suffix):
    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    slow(write_video("in.mp4", pan(3), setup=anamorphic), f"out.{suffix}")
    with av.open(f"out.{suffix}") as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


@pytest.mark.parametrize(("name", "matrix"), [("ITU601", 6), ("ITU709", 1), ("BT2020", 9)])
@pytest.mark.parametrize("range_", [1, 2])
def test_colour_matrix_and_range(slow, name, matrix, range_):
    def tags(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, range_

    frames = np.full((2, 32, 32, 3), COLOUR, np.uint8)
    write_video("in.mp4", frames, setup=tags, dst_colorspace=name, dst_color_range=range_)
    slow("in.mp4", "out.mp4", "method=flow")
    slow("in.mp4", "out/", "method=flow")
    for frame in decoded("out.mp4"):
        assert (frame.colorspace, frame.color_range) == (matrix, range_)
    assert np.abs(read_video("out.mp4") - np.array(COLOUR)).max() <= 3
    assert np.abs(read_folder("out") - np.array(COLOUR)).max() <= 2


def test_untagged_hd_is_bt709(slow):
    write_video(
        "in.y4m",
        np.full((2, 720, 1280, 3), COLOUR, np.uint8),
        25,
        "rawvideo",
        dst_colorspace="ITU709",
    )
    assert decoded("in.y4m")[0].colorspace == 2
    slow("in.y4m", "out.mp4")
    assert decoded("out.mp4")[0].colorspace == 1
    assert np.abs(read_video("out.mp4") - np.array(COLOUR)).max() <= 3


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "mov", "webm"])
@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_keeps_depth_and_tags(slow, suffix, transfer):
    def tags(stream):
        context = stream.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, transfer

    ramp = np.broadcast_to(np.linspace(20000, 24000, 64)[:, None], (3, 48, 64, 3)).astype(np.uint16)
    write_video("in.mp4", ramp.copy(), pix_fmt="yuv420p10le", setup=tags)
    slow("in.mp4", f"out.{suffix}", "method=flow")
    made = decoded(f"out.{suffix}")[1]
    assert made.format.components[0].bits == 10
    assert (made.colorspace, made.color_primaries, made.color_trc) == (9, 9, transfer)
    luma = np.frombuffer(made.planes[0], np.uint16).reshape(48, -1)[:, :64]
    assert len(np.unique(luma)) > 30  # 8 bits would leave 14 levels


@pytest.mark.parametrize("method", ["flow", "guided"])
def test_dim_16_bit_stack_keeps_its_levels_and_its_motion(slow, method):
    frames = pan(7)[..., 0].astype(np.uint16) * 3 + 100
    tifffile.imwrite("in.tif", frames[::2], photometric="minisblack")
    slow("in.tif", "out.tiff", f"method={method}", "steps=3")
    made = tifffile.imread("out.tiff")
    assert made.dtype == np.uint16 and np.array_equal(made[::2], frames[::2])
    assert np.abs(made[1:7:2] - frames[1::2].astype(int))[..., 8:-8].mean() < 4


def test_16_bit_colour_pngs(slow):
    frames = pan(3).astype(np.uint16) * 251
    slow(write_folder("in", frames), "out/")
    assert np.array_equal(read_folder("out")[::2], frames)


def test_greyscale_video(slow):
    grey = pan(3)[..., [0, 0, 0]].copy()
    write_video("in.mkv", grey, codec="ffv1", pix_fmt="gray")
    slow("in.mkv", "out.mp4")
    assert psnr(read_video("out.mp4")[::2], grey) > 36


@pytest.mark.parametrize("output", ["out.mkv", "out.mov", "out.webm", "out.tiff", "out/"])
def test_alpha_is_kept(slow, output):
    frames = np.concatenate([pan(3), pan(3, seed=1)[..., :1]], axis=3)
    slow(write_folder("in", frames), output, "method=flow")
    slow(output, "back/", "slow=1")
    alpha = read_folder("back")[::2, ..., 3]
    assert psnr(alpha * (255 / np.iinfo(alpha.dtype).max), frames[..., 3]) > 36


def test_lost_alpha_is_told(slow):
    frames = np.concatenate([pan(3), pan(3, seed=1)[..., :1]], axis=3)
    assert "alpha" in slow(write_folder("in", frames), "out.mp4").err


def test_interlaced_fields_become_frames(slow):
    moments = pan(3 * np.arange(24), (128, 96))
    woven = moments[::2].copy()
    woven[:, ::2] = moments[1::2, ::2]
    options = {"crf": "4", "x264-params": "bff=1"}
    write_video("in.mp4", woven, pix_fmt="yuv422p", options=options)
    slow("in.mp4", "out/")
    assert psnr(read_folder("out"), moments) > 32 > psnr(np.repeat(woven, 2, axis=0), moments)


def test_first_track_that_is_not_cover_art(slow):
    frames = pan(4)
    with av.open("in.mp4", "w") as output:
        cover = output.add_stream("mjpeg", 25, width=16, height=16, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        tracks = [output.add_stream("libx264", 25, {"crf": "6"}, width=64, height=48) for _ in "ab"]
        for stream, pictures in zip([cover, *tracks], [pan(1, (16, 16)), frames, 255 - frames]):
            for index, pixels in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts, frame.time_base = index, Fraction(1, 25)
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))
    slow("in.mp4", "out/")
    assert psnr(read_folder("out")[::2], frames) > 34


def test_folder_in_natural_order_with_strays(slow):
    frames = pan(12)
    folder = write_folder("in", frames, "shot {}.PNG")
    (folder / "notes.txt").write_text("no picture")
    (folder / "._shot 1.PNG").write_text("a Mac's resource fork")
    slow(folder, "out/", "slow=1")
    assert np.array_equal(read_folder("out"), frames)


def test_photos_are_turned_by_their_exif(slow, tmp_path):
    (tmp_path / "in").mkdir()
    exif = Image.Exif()
    exif[0x112] = 6
    for index, frame in enumerate(frames := pan(2)):
        Image.fromarray(frame).save(f"in/{index}.jpg", exif=exif, quality=98)
    slow("in", "out/", "slow=1")
    assert psnr(read_folder("out"), np.rot90(frames, -1, axes=(1, 2))) > 36


def test_gif_in_and_out(slow):
    first, *rest = map(Image.fromarray, frames := pan(4))
    first.save("in.gif", save_all=True, append_images=rest, duration=100)
    slow("in.gif", "out.gif")
    with Image.open("out.gif") as made:
        assert (made.n_frames, made.info["duration"], made.info["loop"]) == (8, 100, 0)
    assert psnr(read_video("out.gif")[::2], frames) > 32


@pytest.mark.parametrize(
    ("words", "codec", "least_db"),
    [
        (["out.mp4"], "h264", 36),
        (["out.mp4", "codec=hevc"], "hevc", 34),
        (["out.mov", "codec=prores"], "prores", 40),
        (["out.mkv", "codec=ffv1"], "ffv1", 99),
    ],
)
def test_codecs_across_pieces(slow, words, codec, least_db):
    frames = pan(100)
    slow(write_folder("in", frames), *words)
    with av.open(words[0]) as container:
        assert container.streams.video[0].codec_context.codec.canonical_name == codec
    assert psnr(read_video(words[0])[::2], frames) > least_db
    assert np.allclose([frame.time for frame in decoded(words[0])], np.arange(200) / 25)


def test_crf_trades_size(slow, tmp_path):
    folder = write_folder("in", pan(10, (160, 96)))
    slow(folder, "fine.mp4", "crf=8")
    slow(folder, "coarse.mp4", "crf=40")
    assert (tmp_path / "fine.mp4").stat().st_size > 2 * (tmp_path / "coarse.mp4").stat().st_size
    assert decoded("fine.mp4")[0].format.name == "yuv420p"


def test_telecined_film_gets_its_own_frames_back(slow):
    film = pan(3 * np.arange(16), (128, 96))
    write_telecined("in.mp4", film)
    assert slow("in.mp4", "out/", "slow=1").result["fps"] == pytest.approx(24000 / 1001)
    assert psnr(read_folder("out"), film) > 38


def test_film_that_is_stamped_for_two_and_three_fields_is_even(slow):
    ticks = [round(field * 1001 / 60) for field in np.cumsum([0, *[2, 3] * 5])]
    write_video("in.mkv", film := pan(11), 30, ticks=ticks)
    assert slow("in.mkv", "out/", "slow=1").result["fps"] == pytest.approx(24000 / 1001)
    assert psnr(read_folder("out"), film) > 38
