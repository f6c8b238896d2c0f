"""PhyNN as the paper describes it, one module for each MLP."""

import numpy as np
import torch
from torch import nn


class MLP(nn.Module):
    def __init__(self, n_in, n_out, width, depth, is_root):
        super().__init__()
        sizes = [n_in, *[width] * (depth - 1), n_out]
        self.linears = nn.ModuleList(nn.Linear(a, b) for a, b in zip(sizes, sizes[1:], strict=False))
        self.norms = nn.ModuleList(nn.BatchNorm1d(size) for size in sizes[1:])
        self.skip = nn.Identity() if n_in == n_out else nn.Linear(n_in, n_out, bias=False)
        self.is_root = is_root

    def forward(self, x):
        h = x
        for linear, norm in zip(self.linears, self.norms, strict=True):
            h = norm(linear(h))
            if not (self.is_root and norm is self.norms[-1]):
                h = nn.functional.elu(h)
        return h + self.skip(x)


class PhyNN(nn.Module):
    def __init__(self, member, n_outputs, width, depth):
        super().__init__()
        n = len(member.reader)
        self.reads = [(np.flatnonzero(member.input_reader == k), np.flatnonzero(member.reader == k)) for k in range(n)]
        self.order, self.sizes = np.argsort(member.input_reader, kind="stable"), [len(own) for own, _ in self.reads]
        self.mlps = nn.ModuleList(
            MLP(len(inputs) + width * len(children), n_outputs if k == n - 1 else width, width, depth, k == n - 1)
            for k, (inputs, children) in enumerate(self.reads)
        )

    def forward(self, x):
        outputs = []
        blocks = x[:, self.order].split(self.sizes, dim=1)
        for mlp, inputs, (_, children) in zip(self.mlps, blocks, self.reads, strict=True):
            outputs.append(mlp(torch.cat([inputs, *(outputs[child] for child in children)], dim=1)))
        return outputs[-1]

    def penalised(self):
        return [value for name, value in self.named_parameters() if name.endswith("weight")]


def flatten(networks, read=lambda parameter: parameter.detach(), identity=1.0):
    """The networks' parameters, or their gradients, in the order of a ``Layout``."""
    weights, scales, shifts = [], [], []
    for mlp in (mlp for network in networks for mlp in network.mlps):
        n_in = mlp.linears[0].in_features
        skip = identity * torch.eye(n_in) if isinstance(mlp.skip, nn.Identity) else read(mlp.skip.weight)
        matrices = [read(linear.weight) for linear in mlp.linears]
        weights += [matrix.T.flatten() for matrix in (torch.cat([matrices[0], skip]), *matrices[1:])]
        scales += [read(norm.weight) for norm in mlp.norms]
        shifts += [read(norm.bias) for norm in mlp.norms]
    return torch.cat(weights + scales + shifts)
