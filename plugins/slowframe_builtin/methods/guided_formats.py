"""The options of a `guided` fit that was saved in an earlier format, in the present one.

Up to version 2 the network corrected the weights that follow from the errors alone. It keeps its
shape and its weights, and gets each of its inputs from the feature of the same meaning.
"""

from typing import Any

_OF_A_SIDE = (
    "flow_mismatch",
    "onward_mismatch",
    "outer_error",
    "outer_error",
    "off_blend",
    "outside",
)
_VERSION_1_INPUTS = [
    *("divergence", "share", "error", "near_error", "wide_error", "blend_error", "texture"),
    *("off_likeliest", "off_backdrop", "speed", "bend"),
    *(f"{side}_{name}" for side in ("before", "after") for name in _OF_A_SIDE),
]
_VERSION_2_INPUTS = [*_VERSION_1_INPUTS, None, "before_mover", "after_mover"]
_BEYOND_THE_PRIOR = 0.2  # the share of its correction that is applied: the prior makes the rest


def current_options(options: dict[str, Any], format_version: int) -> dict[str, Any]:
    if format_version > 2:
        return options
    effort = options["effort"]
    return {key: value for key, value in options.items() if key != "crops"} | {
        "effort": {"pixels": effort["pixels"], "flow": effort["searches"][0]["flow"]},
        "inputs": _VERSION_1_INPUTS if format_version == 1 else _VERSION_2_INPUTS,
        "stride": 1,
        "strength": _BEYOND_THE_PRIOR * options["strength"],
    }
