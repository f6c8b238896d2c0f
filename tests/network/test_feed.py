import numpy as np
import pytest
import torch
from scipy import sparse

from q2_deepenphy.compute.threads import using_threads
from q2_deepenphy.features.inputs import Inputs
from q2_deepenphy.network.feed import N_MASKS, Feed, draw_rows

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))


@pytest.mark.parametrize("device", [None, "cpu", CUDA])
@pytest.mark.parametrize("n_samples", [5, 128, 150])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_batches_have_their_gain_and_drop_only_microbial_inputs(device, n_samples, n_jobs):
    rng, n_inputs, n_microbial = np.random.default_rng(0), 1200, 1197
    dense = rng.random((40, n_inputs), np.float32) * (rng.random((40, n_inputs)) < 0.3)
    centre, level, gain = (rng.random(shape, np.float32) for shape in (n_inputs, 40, (3, n_inputs)))
    rows, masks = rng.integers(40, size=(3, n_samples)), rng.random((N_MASKS, n_samples), np.float32)
    inputs = Inputs(sparse.csr_array(dense), centre, level, n_microbial)

    plain = dense - centre - level[:, None] * (np.arange(n_inputs) < n_microbial)
    expected = plain[rows].swapaxes(1, 2) * gain[..., None]
    with using_threads(n_jobs) as threads:
        feed = Feed(inputs, gain, threads, device)
        np.testing.assert_allclose(feed(rows).cpu(), expected, atol=1e-6)
        expected[:, :n_microbial] *= masks[np.arange(n_microbial) % N_MASKS]
        np.testing.assert_allclose(feed(rows, masks).cpu(), expected, atol=1e-6)


def test_batches_are_full_and_run_on_from_one_epoch_into_the_next():
    batches = draw_rows(np.arange(10), None, 4, np.random.default_rng(0))
    drawn = np.concatenate([next(batches) for _ in range(5)])
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
