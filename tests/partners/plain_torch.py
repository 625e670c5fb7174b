"""A plain training loop, which runs under torchrun, or under torch.compile on request."""

import json
import os
import sys

import torch

torch.manual_seed(0)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
optimizers = [torch.optim.Adam(model[0].parameters()), torch.optim.SGD(model[2].parameters())]
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)


def step(inputs):
    model.zero_grad()
    loss = model(inputs).square().mean()
    loss.backward()
    for optimizer in optimizers:
        optimizer.step()
    return loss


if "compile" in sys.argv:
    step = torch.compile(step, backend="aot_eager")
with torch.profiler.profile() as profiler:
    losses = [step(torch.randn(16, 8)).item().hex() for _ in range(25)]
if os.environ.get("RANK", "0") == "0":
    profiler.export_chrome_trace(sys.argv[1] + "/profile.json")
    dynamo = torch._dynamo.utils.counters
    graphs = [sum(dynamo["graph_break"].values()), dynamo["stats"]["unique_graphs"]]
    print(json.dumps({"counts": {"steps": 25}, "losses": losses, "graphs": graphs}))
if "RANK" in os.environ:
    torch.distributed.destroy_process_group()
