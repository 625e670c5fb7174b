"""Fine-tunes a tiny GPT-2 with Hugging Face's Trainer, and prints what the Trainer has counted."""

import json
import sys

import torch
import transformers

folder, *options = sys.argv[1:]
transformers.set_seed(0)
torch.set_num_threads(1)
config = transformers.GPT2Config(
    vocab_size=100, n_positions=32, n_embd=32, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0
)
texts = [{"input_ids": ids, "labels": ids} for ids in torch.randint(100, (400, 32))]
callbacks = []
if "callback" in options:
    from gwatt.callbacks import TrainerCallback

    callbacks = [TrainerCallback()]
arguments = transformers.TrainingArguments(
    folder,
    max_steps=200 if callbacks else 30,
    per_device_train_batch_size=4,
    gradient_accumulation_steps=2,
    eval_strategy="steps",
    eval_steps=100 if callbacks else 10,
    save_steps=100 if callbacks else 15,
    logging_steps=10,
    include_num_input_tokens_seen="all",
    report_to="tensorboard" if callbacks else "none",
    use_cpu=True,
)
model = transformers.GPT2LMHeadModel(config)
trainer = transformers.Trainer(
    model, arguments, train_dataset=texts, eval_dataset=texts[:40], callbacks=callbacks
)
trainer.train()
if trainer.is_world_process_zero():
    state = trainer.state
    losses = [log["loss"].hex() for log in state.log_history if "loss" in log]
    counts = {"steps": state.global_step, "tokens": state.num_input_tokens_seen}
    print(json.dumps({"counts": counts, "losses": losses, "logs": state.log_history}))
