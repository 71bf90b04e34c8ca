"""Rounding weights to fewer bits, in llama.cpp's block formats."""

from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Format = gguf.GGMLQuantizationType
_ROWS_AT_ONCE = 512  # keeps the float32 copy of a large tensor small


def quantised(weights: NDArray[Any], kind: Format) -> NDArray[Any]:
    parts = np.split(weights, range(_ROWS_AT_ONCE, len(weights), _ROWS_AT_ONCE))
    floats = (rows.astype(np.float32) for rows in parts)
    return np.concatenate(
        [_q6_k(x) if kind == Format.Q6_K else gguf.quantize(x, kind) for x in floats]
    )


def _q6_k(rows: NDArray[Any]) -> NDArray[Any]:
    """Write Q6_K, which the gguf package can only read.

    A block has 16 groups of 16 weights. A weight has 6 bits, the scale of its group has 8, and
    the scale of those scales is a float16.
    """
    groups = rows.reshape(-1, 16, 16)
    ideal = _peak(groups) / -32
    unit = (_peak(ideal[..., 0]) / -128).astype(np.float16)
    scales = _steps(ideal, unit[..., None].astype(np.float32), 128).astype(np.int8)
    levels = _steps(groups, scales * unit[..., None].astype(np.float32), 32) + 32
    bits = levels.astype(np.uint8).reshape(-1, 2, 4, 32)
    low = bits[:, :, :2] & 15 | bits[:, :, 2:] << 4
    high = np.bitwise_or.reduce(bits >> 4 << np.array([[0], [2], [4], [6]], np.uint8), axis=2)
    fields = [x.view(np.uint8).reshape(len(groups), -1) for x in (low, high, scales, unit)]
    return np.concatenate(fields, axis=1).reshape(len(rows), -1)


def _peak(values: NDArray[Any]) -> NDArray[Any]:
    """Return the value that is furthest from zero, with its sign, along the last axis."""
    return np.take_along_axis(values, np.abs(values).argmax(-1, keepdims=True), -1)


def _steps(values: NDArray[Any], step: NDArray[Any], half: int) -> NDArray[Any]:
    steps: NDArray[Any] = np.rint(values / np.where(step, step, np.inf)).clip(-half, half - 1)
    return steps
