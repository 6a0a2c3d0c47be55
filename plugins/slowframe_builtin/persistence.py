"""Backends for the Rips H1 diagram over a prime field."""

from importlib.util import find_spec
from typing import Annotated

import numpy as np

from slowframe.bounds import whole
from slowframe.errors import BadInput

Coefficient = Annotated[int, whole(2, 127)]  # ripser keeps coefficients in 8 bits


class _Backend:
    def __init__(self, coefficient: Coefficient) -> None:
        self.coefficient = coefficient
        if any(self.coefficient % factor == 0 for factor in range(2, self.coefficient)):
            raise BadInput(
                f"persistence.coefficient={coefficient} is not prime, so it gives no field; try 41."
            )


class Giotto(_Backend):
    name = "giotto"

    def __init__(self, coefficient: Coefficient) -> None:
        super().__init__(coefficient)
        if find_spec("gtda") is None:
            raise BadInput("giotto-tda is not installed here; use persistence=ripser.")

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        from gtda.homology import VietorisRipsPersistence

        rips = VietorisRipsPersistence(
            "precomputed", homology_dimensions=(1,), coeff=self.coefficient
        )
        diagram = rips.fit_transform(distances[None])[0, :, :2]
        return diagram[diagram[:, 1] > diagram[:, 0]]  # giotto pads with points on the diagonal


class Ripser(_Backend):
    name = "ripser"

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        from ripser import ripser

        return ripser(distances, distance_matrix=True, coeff=self.coefficient)["dgms"][1]


def installed(coefficient: Coefficient) -> Giotto | Ripser:
    return Giotto(coefficient) if find_spec("gtda") else Ripser(coefficient)
