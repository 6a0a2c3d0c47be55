from importlib.util import find_spec
from itertools import product

import numpy as np
import pytest

import slowframe
from media import CARPHONE, read_video
from slowframe.testing import PERIOD, check_entry, entries_of

ENTRIES = entries_of("slowframe")
TOY = {"resnet18": ["encoder.widths=[4,4,4,4]"], "paper": ["decoder.widths=[4,4,4,4]"]}
NEEDS = {"deeplle": TOY["resnet18"] + TOY["paper"], "given": [f"period.frames={PERIOD}"]}
ENCODERS, DECODERS = ([n for k, n in ENTRIES if k == kind] for kind in ("encoder", "decoder"))


@pytest.mark.parametrize(("kind", "name"), ENTRIES)
def test_every_entry_keeps_its_contract(kind, name):
    if name == "giotto" and not find_spec("gtda"):
        pytest.skip("giotto-tda has no wheel here")
    check_entry(kind, name, NEEDS.get(name, []))


@pytest.mark.parametrize(
    ("method", "encoder", "decoder"),
    [*product(["guided", "deeplle", "deeplle_motion"], ENCODERS, DECODERS)],
)
def test_every_encoder_with_every_decoder(method, encoder, decoder):
    words = [f"method={method}", f"encoder={encoder}", f"decoder={decoder}"]
    words += ["lr=0.01", *TOY.get(encoder, []), *TOY.get(decoder, [])]
    frames = read_video(CARPHONE, 13)[::6, 50:73, 60:97]
    fitted, unfitted = (
        slowframe.interpolate(frames, overrides=[*words, f"steps={steps}"]) for steps in (3, 0)
    )
    assert fitted.shape == (6, 23, 37, 3) and np.array_equal(fitted[::2], frames)
    assert not np.array_equal(fitted[1], unfitted[1])  # the pair's output reaches the frames
