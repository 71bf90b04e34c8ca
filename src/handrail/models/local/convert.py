"""Turn a Hugging Face checkpoint into the GGUF file that llama.cpp reads, without PyTorch."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16, which safetensors needs)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from handrail.core.errors import ModelError

# Q4_0 is a little faster, but the model then invents figures instead of calling tools.
_QUANTISATION = gguf.GGMLQuantizationType.Q8_0
_SMOLLM_PRE_TOKENIZERS = ["Digits", "ByteLevel"]
_ROWS_AT_ONCE = 2048  # keeps the float32 copy of a large tensor small


def check_supported(folder: Path, name: str) -> None:
    """Refuse a checkpoint outside the tested family: a wrong conversion would still run, badly."""
    config, tokenizer = _read(folder, "config.json"), _read(folder, "tokenizer.json")
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if (
        config.get("architectures") != ["LlamaForCausalLM"]
        or config.get("rope_scaling")
        or [step["type"] for step in steps] != _SMOLLM_PRE_TOKENIZERS
        or "chat_template" not in _read(folder, "tokenizer_config.json")
    ):
        raise ModelError(
            f"{name} is not a SmolLM2 instruct model, the only kind that Handrail converts. "
            "Use a GGUF build of it: local:OWNER/REPO-GGUF or local:PATH.gguf."
        )


def convert(folder: Path, target: Path, report: Callable[[int, int], None]) -> None:
    """Write the checkpoint in `folder` to `target`, calling `report(done, total)` per tensor."""
    config = _read(folder, "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = [(file, key) for file in sorted(folder.glob("*.safetensors")) for key in _keys(file)]
    for done, (file, key) in enumerate(tensors, start=1):
        with safe_open(file, "numpy") as checkpoint:
            weights = checkpoint.get_tensor(key)
        name = names.get_name(key, try_suffixes=(".weight",))
        if name is None:
            raise ModelError(f"The checkpoint has a tensor, {key}, that Handrail cannot convert.")
        if weights.ndim == 1:  # norms stay float32
            writer.add_tensor(name, weights.astype(np.float32))
        else:
            writer.add_tensor(
                name, _quantise(_rotary_order(key, weights, config)), raw_dtype=_QUANTISATION
            )
        report(done, len(tensors))
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _read(folder: Path, name: str) -> Any:
    path = folder / name
    return json.loads(path.read_bytes()) if path.exists() else {}


def _keys(file: Path) -> list[str]:
    with safe_open(file, "numpy") as checkpoint:
        return list(checkpoint.keys())


def _quantise(weights: NDArray[Any]) -> NDArray[Any]:
    blocks = np.split(weights, range(_ROWS_AT_ONCE, len(weights), _ROWS_AT_ONCE))
    return np.concatenate(
        [gguf.quantize(rows.astype(np.float32), _QUANTISATION) for rows in blocks]
    )


def _rotary_order(key: str, weights: NDArray[Any], config: dict[str, Any]) -> NDArray[Any]:
    """Within each head, transformers keeps two halves where llama.cpp wants interleaved pairs."""
    projection = re.search(r"\.([qk])_proj\.", key)
    if not projection:
        return weights
    heads = config["num_attention_heads" if projection[1] == "q" else "num_key_value_heads"]
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = _read(folder, "tokenizer.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | special
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read(folder, "tokenizer_config.json")["chat_template"])
