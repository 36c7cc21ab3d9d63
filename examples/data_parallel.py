"""Fits y = 3x + 2 with DDP. Run it with `torchrun --nproc-per-node 2 data_parallel.py`."""

import torch
import torch.distributed as dist

dist.init_process_group("tutti")
rank, ranks = dist.get_rank(), dist.get_world_size()

line = torch.nn.Linear(1, 1)
model = torch.nn.parallel.DistributedDataParallel(line)
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
x = torch.linspace(-1, 1, 1200)[rank::ranks, None]
for _ in range(200):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), 3 * x + 2).backward()
    optimizer.step()

if rank == 0:
    print(f"{ranks} ranks: y = {line.weight.item():.4f} x + {line.bias.item():.4f}")
dist.destroy_process_group()
