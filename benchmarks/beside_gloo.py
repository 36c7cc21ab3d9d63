"""Compares the backend "tutti" with Gloo through torch.distributed, on CPU tensors, in the same processes."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

BACKENDS = ("gloo", "tutti")
SIZES = [8 * 4**power for power in range(12)] + [1000, 100_000, 3_000_000, 64 * 2**20]
TRIAL_SECONDS = 0.05

Action = Callable[[], object]


def slowest(seconds: float) -> float:
    time_of_rank = torch.tensor([seconds], dtype=torch.float64)
    dist.all_reduce(time_of_rank, dist.ReduceOp.MAX)
    return float(time_of_rank.item())


def seconds_for(action: Action, repeats: int) -> float:
    action()
    start = time.perf_counter()
    for _ in range(repeats):
        action()
    return slowest((time.perf_counter() - start) / repeats)


def compare(actions: dict[str, Action], trials: int) -> dict[str, float]:
    """The median time of each backend. They alternate, and take turns to go first."""
    repeats = {name: max(2, int(TRIAL_SECONDS / seconds_for(action, 3))) for name, action in actions.items()}
    times: dict[str, list[float]] = {name: [] for name in BACKENDS}
    for trial in range(trials):
        for name in BACKENDS[:: -1 if trial % 2 else 1]:
            times[name].append(seconds_for(actions[name], repeats[name]))
    return {name: statistics.median(times[name]) for name in BACKENDS}


def all_reduce_on(group: Any, size: int) -> Action:
    tensor = torch.full((size // 4,), dist.get_rank() + 1.0)
    dist.all_reduce(tensor, group=group)
    if not tensor.eq(sum(range(dist.get_world_size() + 1))).all():
        raise RuntimeError(f"{dist.get_backend(group)} gave a wrong sum of {size} bytes")
    # Sums of zeros stay finite, and take the same time on a CPU.
    tensor.zero_()
    return lambda: dist.all_reduce(tensor, group=group)


def ddp_step_on(group: Any) -> Action:
    torch.manual_seed(0)
    layers = [nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True) for _ in range(4)]
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers), process_group=group)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(2, 32, 256)

    def step() -> None:
        optimiser.zero_grad()
        model(batch).square().mean().backward()
        optimiser.step()

    return step


def work(rank: int, options: argparse.Namespace, folder: str) -> None:
    def show(name: str, times: dict[str, float]) -> float:
        ratio = times["gloo"] / times["tutti"]
        if rank == 0:
            print(
                f"{name:>12} {times['gloo'] * 1e6:12.1f} {times['tutti'] * 1e6:12.1f} {ratio:8.2f}",
                flush=True,
            )
        return ratio

    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=options.ranks)
    groups = {name: dist.new_group(backend=name) for name in BACKENDS}
    if rank == 0:
        print(f"# torch.distributed {torch.__version__}, {options.ranks} CPU ranks: all-reduce of float32")
        print(f"{'# bytes':>12} {'Gloo (us)':>12} {'Tutti (us)':>12} {'ratio':>8}")
    ratios = [
        show(
            str(size), compare({name: all_reduce_on(groups[name], size) for name in BACKENDS}, options.trials)
        )
        for size in sorted(SIZES)
    ]
    show("DDP step", compare({name: ddp_step_on(groups[name]) for name in BACKENDS}, 3 * options.trials))
    if rank == 0:
        print(
            f"# All-reduce: geometric mean {statistics.geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}",
            flush=True,
        )
    dist.destroy_process_group()
    # Gloo's threads outlive that, and abort the process if they free a tensor during Python's shutdown.
    os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--trials", type=int, default=9)
    options = parser.parse_args()
    if options.ranks < 2 or options.trials < 1:
        parser.error("it takes at least 2 ranks and 1 trial")
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(work, (options, folder), options.ranks)


if __name__ == "__main__":
    main()
