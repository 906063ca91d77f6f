"""Trains one model in two processes under DistributedDataParallel, in eager and compiled."""

import copy
import os
import pathlib
import sys

import torch
import torch.distributed as dist

import ixjit
from ixjit.torch._backend import backend


def aggregate(x, source, target):
    return x.new_zeros(x.shape).index_add_(0, target, x[source])


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.aggregate = aggregate
        self.table = torch.nn.Embedding(20, 8)
        self.weight = torch.nn.Parameter(torch.randn(8, 8))

    def forward(self, ids, source, target):
        return self.aggregate(self.table(ids) @ self.weight, source, target)


def trained(model, rank, wrap):
    parallel = wrap(torch.nn.parallel.DistributedDataParallel(model))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    random = torch.Generator().manual_seed(rank)
    for n in (30, 41, 35):
        ids, edges = (
            torch.randint(20, (n,), generator=random),
            torch.randint(n, (2, 99), generator=random),
        )
        optimizer.zero_grad()
        parallel(ids, *edges).backward(torch.ones(n, 8))
        optimizer.step()
    return list(model.parameters())


def work(rank, folder):
    ixjit.configure(cache_dir=str(folder / "cache"), cache_size=1 << 24)
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    torch.manual_seed(0)
    eager = Network()
    ours = copy.deepcopy(eager)
    ours.aggregate = ixjit.jit(aggregate)
    got = trained(ours, rank, lambda model: torch.compile(model, backend=backend, dynamic=True))
    torch.testing.assert_close(got, trained(eager, rank, lambda model: model), rtol=1e-4, atol=1e-4)
    assert ixjit.stats()["plans"] > 0
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.multiprocessing.start_processes(
        work, (pathlib.Path(sys.argv[1]),), 2, start_method="fork"
    )
