"""Turn a Hugging Face checkpoint into the GGUF file that llama.cpp reads, without PyTorch."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16, which safetensors needs)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from handrail.core.errors import ModelError
from handrail.models.local.quantise import Format, quantised


@dataclass(frozen=True)
class Family:
    architecture: gguf.MODEL_ARCH
    splitting: list[str]
    """The steps that cut text into words, in `tokenizer.json`."""
    pre_tokenizer: str
    """llama.cpp's name for those steps."""
    weights: Format

    def size(self, checkpoint_bytes: int) -> int:
        """Estimate the size of the converted file from that of 16-bit weights."""
        weights, size = gguf.GGML_QUANT_SIZES[self.weights]
        return checkpoint_bytes // 2 * size // weights


_FAMILIES = {
    "LlamaForCausalLM": Family(
        gguf.MODEL_ARCH.LLAMA, ["Digits", "ByteLevel"], "smollm", Format.Q8_0
    ),
    "SmolLM3ForCausalLM": Family(
        gguf.MODEL_ARCH.SMOLLM3, ["Split", "ByteLevel"], "smaug-bpe", Format.Q6_K
    ),
}


def family_of(folder: Path, name: str) -> Family:
    """Refuse a checkpoint of an untested family: a wrong conversion would still run, badly."""
    config, tokenizer = _read(folder, "config.json"), _read(folder, "tokenizer.json")
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    family = _FAMILIES.get(" ".join(config.get("architectures") or ()))
    if (
        not family
        or config.get("rope_scaling")
        or [step["type"] for step in steps] != family.splitting
        or not _chat_template(folder)
    ):
        raise ModelError(
            f"{name} is not a SmolLM2 or SmolLM3 chat model, the only kinds that Handrail "
            "converts. Use a GGUF build of it: local:OWNER/REPO-GGUF or local:PATH.gguf.",
            cause="setup",
        )
    return family


def convert(folder: Path, family: Family, target: Path, report: Callable[[int, int], None]) -> None:
    """Write the checkpoint in `folder` to `target`, calling `report(done, total)` per tensor."""
    config = _read(folder, "config.json")
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{family.weights.name}"])
    _add_architecture(writer, config)
    _add_tokenizer(writer, folder, config, family)
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    tensors = [(file, key) for file in sorted(folder.glob("*.safetensors")) for key in _keys(file)]
    for done, (file, key) in enumerate(tensors, start=1):
        with safe_open(file, "numpy") as checkpoint:
            weights = checkpoint.get_tensor(key)
        name = names.get_name(key, try_suffixes=(".weight",))
        if name is None:
            raise ModelError(
                f"The checkpoint has a tensor, {key}, that Handrail cannot convert.", cause="setup"
            )
        if weights.ndim == 1:  # norms stay float32
            writer.add_tensor(name, weights.astype(np.float32))
        else:
            blocks = quantised(_rotary_order(key, weights, config), family.weights)
            writer.add_tensor(name, blocks, raw_dtype=family.weights)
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


def _chat_template(folder: Path) -> str:
    own = folder / "chat_template.jinja"
    if own.exists():
        return own.read_text(encoding="utf-8")
    return str(_read(folder, "tokenizer_config.json").get("chat_template", ""))


def _rotary_order(key: str, weights: NDArray[Any], config: dict[str, Any]) -> NDArray[Any]:
    """Within each head, transformers keeps two halves where llama.cpp wants interleaved pairs."""
    projection = re.search(r"\.([qk])_proj\.", key)
    if not projection:
        return weights
    heads = config["num_attention_heads" if projection[1] == "q" else "num_key_value_heads"]
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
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


def _add_tokenizer(
    writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], family: Family
) -> None:
    tokenizer, types = _read(folder, "tokenizer.json"), gguf.TokenType
    added = tokenizer["added_tokens"]
    kinds = {x["content"]: types.CONTROL if x["special"] else types.USER_DEFINED for x in added}
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, types.NORMAL) for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(folder))
