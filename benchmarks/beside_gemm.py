"""Measures how much speed a GEMM keeps beside all-gathers on windows: with kernels, and with copy engines.

Start it as two or more processes that have a GPU each or share one under MPS:

    tutti run -n 2 -- python benchmarks/beside_gemm.py
"""

import ctypes
import os
import statistics
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

ORDER = 4096
BLOCK_BYTES = 16 * 2**20
STEPS = 300
TRIALS = 5
POLICIES = {"kernels": "DEFAULT", "copy engines": "ZERO"}

nccl = ctypes.CDLL("libnccl.so.2")
nccl.ncclGetLastError.restype = ctypes.c_char_p


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 128),)


def check(result: int) -> None:
    if result != 0:
        raise RuntimeError(nccl.ncclGetLastError(None).decode())


def make_all_gather(policy: str, stream: Any) -> Callable[[], None]:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    unique_id = UniqueId()
    if rank == 0:
        check(nccl.ncclGetUniqueId(ctypes.byref(unique_id)))
    dist.broadcast(torch.frombuffer(unique_id, dtype=torch.uint8), 0)
    os.environ["NCCL_CTA_POLICY"] = policy
    comm = ctypes.c_void_p()
    check(nccl.ncclCommInitRank(ctypes.byref(comm), ranks, unique_id, rank))

    send = torch.full((BLOCK_BYTES,), rank + 1, dtype=torch.uint8, device="cuda")
    receive = torch.zeros(ranks, BLOCK_BYTES, dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    addresses = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (send, receive)]
    for address, tensor in zip(addresses, (send, receive), strict=True):
        window = ctypes.byref(ctypes.c_void_p())
        check(nccl.ncclCommWindowRegister(comm, address, ctypes.c_size_t(tensor.numel()), window, 1))

    def all_gather() -> None:
        count = ctypes.c_size_t(send.numel())
        check(nccl.ncclAllGather(*addresses, count, 1, comm, ctypes.c_void_p(stream.cuda_stream)))

    dist.barrier()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        all_gather()
        torch.cuda.synchronize()
    if not all(receive[peer].eq(peer + 1).all() for peer in range(ranks)):
        raise RuntimeError(f"the all-gather under the policy {policy} is wrong")
    if rank == 0:
        on_gpu = [event.name for event in profile.events() if event.device_type.name == "CUDA"]
        print(f"profile of one call under {policy}: {', '.join(on_gpu)}")
    return all_gather


def main() -> None:
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    torch.cuda.set_device(rank % torch.cuda.device_count())
    side = torch.cuda.Stream(priority=-1)
    left, right, product = torch.randn(3, ORDER, ORDER, dtype=torch.bfloat16, device="cuda")
    torch.mm(left, right, out=product)
    others = {name: make_all_gather(policy, side) for name, policy in POLICIES.items()}

    def milliseconds(beside: Callable[[], None] | None) -> float:
        """Of rank 0's GEMMs. Each is overlapped with one all-gather, and the next waits for both."""
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        dist.barrier()
        start.record()
        for _ in range(STEPS):
            side.wait_stream(torch.cuda.current_stream())
            if beside:
                beside()
            if rank == 0:
                torch.mm(left, right, out=product)
            torch.cuda.current_stream().wait_stream(side)
        end.record()
        torch.cuda.synchronize()
        return float(start.elapsed_time(end))

    ways = {"nothing": None, **others}
    trials = [{name: milliseconds(way) for name, way in ways.items()} for _ in range(TRIALS)]
    times = {name: statistics.median(trial[name] for trial in trials) for name in ways}
    if rank == 0:
        for name, time in times.items():
            kept = times["nothing"] / time
            print(f"beside {name:13}{1000 * time / STEPS:7.1f} us a step, {kept:4.0%} of the speed")
    dist.barrier()


if __name__ == "__main__":
    main()
