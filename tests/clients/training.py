"""Trains small models, and checks each loss against that of one process: training.py BACKEND DEVICE WAY...

It knows nothing of Tutti. Rank 0 prints the losses as JSON.
"""

import json
import os
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn.functional import cross_entropy, mse_loss

BACKEND, DEVICE_TYPE, *WAYS = sys.argv[1:]
RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
STEPS, WORDS, WIDTH = 6, 97, 64


def transformer():
    torch.manual_seed(0)
    layers = [nn.TransformerEncoderLayer(WIDTH, 4, 256, dropout=0, batch_first=True) for _ in range(SIZE)]
    return nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.Linear(WIDTH, WORDS)).to(DEVICE)


def batch(step, part=slice(None)):
    words = torch.randint(WORDS, (2 * SIZE, 16), generator=torch.Generator().manual_seed(step))
    return words[part].to(DEVICE)


def own_batch(step):
    return batch(step, slice(2 * RANK, 2 * RANK + 2))


def loss_of(scores, words):
    return cross_entropy(scores.flatten(0, 1), ((words + 1) % WORDS).flatten())


def train(model, backward):
    """Gives what backward(step) does, for each step."""
    optimiser = torch.optim.SGD(model.parameters(), lr=0.2)
    losses = []
    for step in range(STEPS):
        optimiser.zero_grad()
        losses.append(backward(step).item())
        optimiser.step()
    return losses


def train_on(model, data, combine=torch.Tensor.detach):
    def backward(step):
        loss = loss_of(model(words := data(step)), words)
        loss.backward()
        return combine(loss)

    return train(model, backward)


def mean_of(loss):
    total = loss.detach().clone()
    dist.all_reduce(total)
    return total / SIZE


def ddp():
    return train_on(nn.parallel.DistributedDataParallel(transformer(), bucket_cap_mb=0.1), own_batch, mean_of)


def fsdp2():
    model, mesh = transformer(), init_device_mesh(DEVICE_TYPE, (SIZE,))
    for module in (*model[1:-1], model):
        fully_shard(module, mesh=mesh)
    return train_on(model, own_batch, mean_of)


def pipeline():
    first, last = RANK == 0, RANK == SIZE - 1
    stage = transformer()[0 if first else RANK + 1 : None if last else RANK + 2]

    def backward(step):
        words = batch(step)
        hidden = torch.empty(*words.shape, WIDTH, device=DEVICE)
        if not first:
            dist.recv(hidden, RANK - 1)
        output = stage(words if first else hidden.requires_grad_())
        loss = loss_of(output, words) if last else torch.zeros((), device=DEVICE)
        if last:
            loss.backward()
        else:
            dist.send(output.detach(), RANK + 1)
            dist.recv(gradient := torch.empty_like(output), RANK + 1)
            output.backward(gradient)
        if not first:
            dist.send(hidden.grad, RANK - 1)
        dist.broadcast(loss := loss.detach(), SIZE - 1)
        return loss

    return train(stage, backward)


def graph():
    """One graph has the backward pass and its all-reduces. The loss is reduced outside it."""
    model, words = transformer(), own_batch(0)

    def step():
        loss = loss_of(model(words), words)
        gradients = torch.autograd.grad(loss, list(model.parameters()))
        for work in [dist.all_reduce(each, dist.ReduceOp.AVG, async_op=True) for each in gradients]:
            work.wait()
        return loss.detach(), gradients

    with torch.cuda.stream(side := torch.cuda.Stream()):
        side.wait_stream(torch.cuda.default_stream())
        step()
    torch.cuda.synchronize()
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        loss, gradients = step()

    def backward(number):
        words.copy_(own_batch(number))
        captured.replay()
        for parameter, gradient in zip(model.parameters(), gradients, strict=True):
            parameter.grad = gradient
        return mean_of(loss)

    return train(model, backward)


def experts():
    torch.manual_seed(0)
    return nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(SIZE)).to(DEVICE)


def tokens(step, rank):
    """Gives them sorted by their experts, and how many each expert gets."""
    generator = torch.Generator().manual_seed(step * SIZE + rank)
    counts = torch.randint(SIZE, (50,), generator=generator).bincount(minlength=SIZE)
    return torch.randn(50, WIDTH, generator=generator).to(DEVICE), counts


def all_to_all():
    expert = experts()[RANK]

    def exchange(rows, received, sent):
        dist.all_to_all_single(output := rows.new_empty(sum(received), WIDTH), rows, received, sent)
        return output

    def backward(step):
        own, counts = tokens(step, RANK)
        dist.all_to_all_single(incoming := torch.empty_like(counts, device=DEVICE), counts.to(DEVICE))
        sent, received = counts.tolist(), incoming.tolist()
        answers = expert(exchange(own, received, sent))
        returned = exchange(answers.detach(), sent, received).requires_grad_()
        (loss := mse_loss(returned, own)).backward()
        answers.backward(exchange(returned.grad, received, sent) / SIZE)
        return mean_of(loss)

    return train(expert, backward)


def all_experts_in_one_process():
    model = experts()

    def backward(step):
        loss = 0
        for own, counts in (tokens(step, rank) for rank in range(SIZE)):
            answers = [expert(part) for expert, part in zip(model, own.split(counts.tolist()), strict=True)]
            loss += mse_loss(torch.cat(answers), own) / SIZE
        loss.backward()
        return loss

    return train(model, backward)


DEVICE = torch.device(DEVICE_TYPE)
if DEVICE_TYPE == "cuda":
    DEVICE = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(DEVICE)
dist.init_process_group(BACKEND, device_id=DEVICE if "BIND_DEVICE" in os.environ else None)
results = {}
for way in WAYS:
    alone = all_experts_in_one_process() if way == "all_to_all" else train_on(transformer(), batch)
    results[way] = globals()[way]()
    torch.testing.assert_close(results[way], alone, rtol=2e-5, atol=0)
    assert results[way][-1] < results[way][0], results
dist.destroy_process_group()
if RANK == 0:
    print(json.dumps(results), flush=True)
# A device mesh keeps Gloo's threads alive, and one that frees its last tensor while the interpreter shuts
# down aborts the process. Other backends must come through the shutdown.
if BACKEND == "gloo":
    os._exit(0)
