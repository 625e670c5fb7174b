"""Writes a tiny Llama with random weights, whose tokens are single letters."""

import string
import sys

import gguf
import numpy

WIDTH, LAYERS = 256, 4
tokens = [
    "<unk>",
    "<s>",
    "</s>",
    *(f"<0x{byte:02X}>" for byte in range(256)),
    *string.ascii_letters,
]
writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(4096)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(WIDTH)
writer.add_block_count(LAYERS)
writer.add_head_count(4)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_tokenizer_model("llama")
writer.add_token_list(tokens)
writer.add_token_scores([0.0] * len(tokens))
writer.add_token_types([2, 3, 3, *[6] * 256, *[1] * len(string.ascii_letters)])
random = numpy.random.default_rng(0)
weights = {"token_embd": random.normal(size=(len(tokens), WIDTH)), "output_norm": numpy.ones(WIDTH)}
# Only letters come out, since the server holds back a byte that is no whole character.
weights["output"] = random.normal(size=(len(tokens), WIDTH)) * [
    [token.isalpha()] for token in tokens
]
for layer in range(LAYERS):
    for name in ("attn_norm", "ffn_norm"):
        weights[f"blk.{layer}.{name}"] = numpy.ones(WIDTH)
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        weights[f"blk.{layer}.{name}"] = random.normal(size=(WIDTH, WIDTH)) / 20
for name, values in weights.items():
    writer.add_tensor(f"{name}.weight", values.astype(numpy.float32))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
