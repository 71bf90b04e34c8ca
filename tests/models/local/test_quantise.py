import gguf
import numpy as np
import pytest

from handrail.models.local.quantise import Format, quantised


@pytest.mark.parametrize("scale", [0.002, 0.02, 3])
def test_six_bit_weights_read_back_within_a_fortieth(scale):
    weights = np.random.default_rng(0).normal(scale=scale, size=(600, 512)).astype(np.float32)
    weights[0], weights[1, :16] = 0, 0
    back = gguf.dequantize(quantised(weights, Format.Q6_K), Format.Q6_K)
    assert (back - weights).std() < scale / 40 and not back[0].any()
