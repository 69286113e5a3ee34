"""Downloads a model of Llama's architecture with SmolLM's tokenizer, and writes it as GGUF.

Usage: llama_convert.py NAME FILE. llama.cpp's own converter would need PyTorch.
"""

import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# By name, since only the suite's own environment has them.
gguf, hub, numpy = map(importlib.import_module, ["gguf", "huggingface_hub", "numpy"])


def tensors(file: Path) -> Iterator[tuple[str, Any]]:
    data = file.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:end]).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16", entry
            start, stop = entry["data_offsets"]
            halves = numpy.frombuffer(data[end + start : end + stop], numpy.uint16)
            yield (
                name,
                (halves.astype(numpy.uint32) << 16)
                .view(numpy.float32)
                .reshape(entry["shape"]),
            )


def main(name: str, output: str) -> None:
    def fetch(file: str) -> Path:
        return Path(
            hub.hf_hub_download(name, file, cache_dir=Path(output).with_name("hub"))
        )

    config, words, chat = (
        json.loads(fetch(f"{file}.json").read_text())
        for file in ["config", "tokenizer", "tokenizer_config"]
    )
    heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    writer = gguf.GGUFWriter(f"{output}.part", "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary = sorted(words["model"]["vocab"], key=words["model"]["vocab"].get)
    special = {token["content"] for token in words["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL
            for token in vocabulary
        ]
    )
    writer.add_token_merges(
        [
            pair if isinstance(pair, str) else " ".join(pair)
            for pair in words["model"]["merges"]
        ]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, values in tensors(fetch("model.safetensors")):
        # llama.cpp rotates neighbouring values, where the original rotates the two halves of a head.
        if count := heads.get(key.split(".")[-2]):
            values = (
                values.reshape(count, 2, -1, values.shape[1])
                .swapaxes(1, 2)
                .reshape(values.shape)
            )
        kind = (
            gguf.GGMLQuantizationType.Q8_0
            if values.ndim > 1
            else gguf.GGMLQuantizationType.F32
        )
        writer.add_tensor(
            names.get_name(key, try_suffixes=[".weight"]),
            gguf.quants.quantize(values, kind),
            raw_dtype=kind,
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    Path(f"{output}.part").rename(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
