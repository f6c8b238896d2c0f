import numpy as np
import pytest
import torch
from scipy import sparse

from q2_deepenphy.compute.threads import using_threads
from q2_deepenphy.features.inputs import Inputs
from q2_deepenphy.model.objectives import Numbers
from q2_deepenphy.network.feed import N_MASKS, Feed, draw_masks, draw_rows
from q2_deepenphy.network.layout import Layout, Member
from q2_deepenphy.network.phynn import PhyNNs, initial_state
from q2_deepenphy.network.schedule import Schedule
from q2_deepenphy.network.training import train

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


def test_a_table_on_the_device_trains_as_the_fused_path_does():
    """This is the whole of the GPU's path, run on the CPU."""
    rng, results = np.random.default_rng(0), []
    values = sparse.csr_array(rng.random((60, 30), np.float32) * (rng.random((60, 30)) < 0.5))
    inputs = Inputs(values, np.full(30, 0.25, np.float32), np.zeros(60, np.float32), 28)
    member = Member(np.array([2, 2, -1]), np.arange(30) % 3)
    layout = Layout([member], n_inputs=30, n_outputs=1, width=3, n_layers=1)
    schedule = Schedule(steps=6, warm_up=1, batch_size=16, learning_rate=0.005, l1=0, l2=0, dropout=0.5, check_every=3)
    for device in None, "cpu":
        rngs = [np.random.default_rng(fold) for fold in range(2)]
        with using_threads(2) as threads:
            *_, last = train(
                PhyNNs(layout, [initial_state(layout, own) for own in rngs], threads, fused=device is None),
                Feed(inputs, np.ones((2, 30), np.float32), threads, device),
                torch.from_numpy(values.toarray()[None, :, 0].copy()),
                loss=Numbers("y", 0, 1).loss,
                batches=[draw_rows(np.arange(40), None, 16, own) for own in rngs],
                masks=draw_masks(schedule, rngs[0]),
                validation=[np.arange(40, 47), np.arange(47, 60)],
                schedule=schedule,
                threads=threads,
                on_step=lambda: None,
            )
        results.append([snapshot.scores for snapshot in last])
    assert [scores.shape for scores in results[0]] == [(1, 1, 7), (1, 1, 13)]
    torch.testing.assert_close(*results, atol=2e-3, rtol=0)
