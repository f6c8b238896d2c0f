import numpy as np
import oracle
import pytest
import torch

from q2_deepenphy.compute.threads import using_threads
from q2_deepenphy.model.objectives import Classes, Numbers
from q2_deepenphy.network.layout import Layout, Member
from q2_deepenphy.network.phynn import PhyNNs, State, initial_state, with_gain
from q2_deepenphy.network.schedule import Schedule
from q2_deepenphy.network.training import Optimiser
from q2_deepenphy.phylogeny.bands import cut_bands
from q2_deepenphy.simulation import random_tree

N_TIPS = 23
SHAPES = pytest.mark.parametrize(
    ("n_outputs", "width", "depth"), [(1, 5, 1), (1, 1, 1), (3, 12, 1), (3, 2, 3), (4, 11, 2)]
)
PATHS = pytest.mark.parametrize(
    "path",
    [
        {"fused": True},
        {"fused": False},
        pytest.param({"device": "cuda"}, marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
    ],
    ids=["fused", "portable", "cuda"],
)


@pytest.fixture
def threads():
    torch.manual_seed(0)
    with using_threads(2) as threads:
        yield threads


def make_layout(n_outputs, width, depth):
    tree = random_tree(N_TIPS, np.random.default_rng(0))
    wirings = [cut_bands(tree, share * tree.height) for share in (0.2, 0.45, 1)]
    members = [Member(wiring.reader, wiring.owner[tree.tips]) for wiring in wirings]
    return Layout(members, n_inputs=N_TIPS, n_outputs=n_outputs, width=width, n_layers=depth)


def make_pair(shape, threads, path):
    layout = make_layout(*shape)
    plain = [oracle.PhyNN(member, *shape) for member in layout.members]
    statistics = initial_state(layout, np.random.default_rng(0)).statistics
    return PhyNNs(layout, [State(oracle.flatten(plain).numpy(), statistics)], threads, **path), plain


def assert_close(actual, expected, tolerance=2e-4):
    torch.testing.assert_close(
        actual.cpu(), expected.cpu(), rtol=0, atol=tolerance * float(expected.detach().abs().max())
    )


@SHAPES
@PATHS
@pytest.mark.parametrize("n_samples", [7, 130, 256])
def test_outputs_and_gradients_equal_the_oracle(n_outputs, width, depth, path, n_samples, threads):
    batched, plain = make_pair((n_outputs, width, depth), threads, path)
    assert batched.layout.count_parameters() == [sum(p.numel() for p in network.parameters()) for network in plain]
    x, weights = torch.randn(N_TIPS, n_samples) + 1, torch.randn(3, n_outputs, n_samples)
    ours, theirs = batched(x[None])[0].cpu(), torch.stack([network(x.T).T for network in plain])
    assert_close(ours, theirs)

    ((ours + theirs) * weights).sum().backward()
    batched.vector.grad[0, batched.layout.identity_weights] = 0
    assert_close(batched.vector.grad[0], oracle.flatten(plain, lambda parameter: parameter.grad, identity=0.0), 1e-3)


@pytest.mark.parametrize("kind", ["far from 0", "equal", "constant"])
def test_inputs_whose_moments_could_cancel_give_the_oracles_gradients(kind, threads):
    """An MLP of one or two inputs takes its batch norm from their moments, and absent taxa's inputs are all equal."""
    batched, plain = make_pair((1, 5, 1), threads, {})
    x = torch.randn(N_TIPS, 100)
    if kind == "far from 0":
        x += 50
    elif kind == "equal":
        x[:16] = x[0].clone()
    else:
        x[:16:3] = -1.5
    weights = torch.randn(3, 1, 100)
    ours, theirs = batched(x[None])[0], torch.stack([network.double()(x.T.double()).T for network in plain])
    assert_close(ours, theirs.float())
    ((ours + theirs) * weights).sum().backward()
    batched.vector.grad[0, batched.layout.identity_weights] = 0
    expected = oracle.flatten(plain, lambda parameter: parameter.grad, identity=0.0)
    assert_close(batched.vector.grad[0], expected.float(), 1e-3)


@PATHS
@pytest.mark.parametrize(("n_targets", "l1", "l2"), [(1, 0, 0.5), (2, 0.5, 0), (3, 0.1, 0.1)])
def test_optimiser_steps_equal_the_oracle(n_targets, l1, l2, path, threads):
    batched, plain = make_pair((3 if n_targets == 3 else 1, 3, 2), threads, path)
    # Batch norm cancels the biases. At 0 they also drop out of the running means.
    for mlp in (mlp for network in plain for mlp in network.mlps):
        for linear in mlp.linears:
            linear.bias.requires_grad_(False).zero_()
    schedule = Schedule(
        steps=5, warm_up=0, batch_size=40, learning_rate=0.005, l1=l1, l2=l2,
        dropout=0, check_every=5,
    )  # fmt: skip
    objective = Numbers("y", 0, 1) if n_targets == 1 else Classes("y", list(range(n_targets)))
    ours = Optimiser(batched, schedule, objective.loss)
    theirs = torch.optim.Adam([p for network in plain for p in network.parameters()], lr=0.005)
    functional = torch.nn.functional
    for _ in range(5):
        x, labels = torch.randn(N_TIPS, 40), torch.randint(n_targets, (40,))
        targets = torch.randn(1, 40) if n_targets == 1 else functional.one_hot(labels, n_targets).T.float()
        ours.step(ours.gradient(x[None], targets[None].to(batched.device)), 0.005)
        theirs.zero_grad()
        for network in plain:
            scores = network(x.T)
            if n_targets == 3:
                loss = functional.cross_entropy(scores, labels)
            else:
                function = functional.mse_loss if n_targets == 1 else functional.binary_cross_entropy_with_logits
                loss = function(scores[:, 0], targets[-1])
            (loss + sum(l1 * w.abs().sum() + l2 * (w**2).sum() for w in network.penalised()) / (2 * 40)).backward()
        theirs.step()

    # Adam turns rounding noise into whole steps where a gradient is exactly 0, as for shifts before a batch norm.
    penalised = slice(batched.layout.n_weights + batched.layout.n_norms)
    assert_close(batched.vector[0, penalised], oracle.flatten(plain)[penalised])
    assert_close(batched.eval()(x[None])[0], torch.stack([network.eval()(x.T).T for network in plain]), 1e-3)


@SHAPES
def test_fused_equals_portable_in_several_folds_and_for_deeplift(n_outputs, width, depth, threads):
    layout, x, results = make_layout(n_outputs, width, depth), torch.randn(3, N_TIPS, 70), []
    for fused in True, False:
        states = [initial_state(layout, np.random.default_rng(fold)) for fold in range(3)]
        network = PhyNNs(layout, states, threads, fused=fused)
        outputs = network(x)
        (outputs**2).sum().backward()
        assert_close(PhyNNs(layout, states[1:2], threads, fused=fused)(x[1:2]), outputs[1:2])
        shared = x[:1].clone().requires_grad_()
        scores = network.eval()(shared)
        scores.sum().backward()
        assert_close((shared.grad * (shared - shared[..., :1])).sum((0, 1)), (scores - scores[..., :1]).sum((0, 1, 2)))
        for fold, member in np.ndindex(3, 3):
            own = network(shared)[fold, member]
            (slopes,) = torch.autograd.grad(own.sum(), shared)
            assert_close((slopes * (shared - shared[..., :1])).sum((0, 1)), (own - own[:, :1]).sum(0))
        results.append((outputs, network.vector.grad, network.statistics, shared.grad))
    for ours, theirs in zip(*results, strict=True):
        assert_close(ours, theirs)


@SHAPES
def test_a_gain_on_the_inputs_folds_into_the_weights(n_outputs, width, depth, threads):
    layout, x, gain = make_layout(n_outputs, width, depth), torch.randn(1, N_TIPS, 9), torch.rand(N_TIPS) + 0.5
    state = initial_state(layout, np.random.default_rng(0))
    folded = PhyNNs(layout, [with_gain(layout, state, gain.numpy())], threads).eval()
    assert_close(folded(x), PhyNNs(layout, [state], threads).eval()(x * gain[:, None]))


def test_the_papers_parameter_counts():
    member = Member(np.array([2, 2, -1]), np.repeat([0, 1], 595))
    counts = [Layout([member], n_inputs=1190, n_outputs=1, width=w, n_layers=1).count_parameters() for w in (5, 2)]
    assert counts == [[11_953], [4_783]]


def test_validation_auc_equals_scikit_learn(threads):
    from sklearn.metrics import roc_auc_score

    scores, truth = torch.randn(2, 3, 50).round(), torch.eye(3)[:, torch.randint(3, (50,))]
    expected = [roc_auc_score(truth.T, member.double().log_softmax(0).T) for member in scores]
    np.testing.assert_allclose(Classes("y", [0, 1, 2]).score(scores, truth), expected)
