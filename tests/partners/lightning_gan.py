"""Trains with two optimisers under Lightning, and prints what it has counted itself."""

import json
import sys
import time

import lightning
import torch

folder, *options = sys.argv[1:]
lightning.seed_everything(0)
counts, losses = {"steps": 0, "samples": 0}, []


class Pair(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.parts = torch.nn.ModuleList([torch.nn.Linear(8, 8), torch.nn.Linear(8, 1)])
        self.automatic_optimization = False

    def configure_optimizers(self):
        return [torch.optim.Adam(part.parameters()) for part in self.parts]

    def loss(self, batch):
        return (self.parts[1](self.parts[0](batch[0])) - batch[1]).square().mean()

    def training_step(self, batch):
        for optimizer in self.optimizers():
            optimizer.zero_grad()
            self.manual_backward(loss := self.loss(batch))
            optimizer.step()
        time.sleep(0.05)
        losses.append(loss.item().hex())
        counts["steps"] += 1
        counts["samples"] += len(batch[0])

    def validation_step(self, batch):
        self.loss(batch)


callbacks = []
if "callback" in options:
    from gwatt.callbacks import LightningCallback

    callbacks = [LightningCallback()]
data = torch.utils.data.TensorDataset(torch.randn(100, 8), torch.randn(100, 1))
batches = torch.utils.data.DataLoader(data, batch_size=8)
trainer = lightning.Trainer(
    max_epochs=3,
    default_root_dir=folder,
    log_every_n_steps=13,
    callbacks=callbacks,
    accelerator="cpu",
)
trainer.fit(Pair(), batches, batches)
print("\n" + json.dumps({"counts": counts, "losses": losses}))
