"""A real language model that is small enough for tests, and writes poor replies."""

import json
from pathlib import Path

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def tiny_model() -> Path:
    """Its GGUF file, which is made once and kept in the hub's cache."""
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    path = cached_assets_path("langur", "tests") / "smollm2-135m-q8-1.gguf"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _convert(path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
    return path


def _convert(path: Path) -> None:
    import gguf
    import numpy as np
    from huggingface_hub import hf_hub_download
    from safetensors import deserialize

    def read(name):
        return Path(hf_hub_download(REPOSITORY, name)).read_bytes()

    config, tokenizer, chat = (json.loads(read(f"{name}.json")) for name in ("config", "tokenizer", "tokenizer_config"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    out.add_token_merges(tokenizer["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize(read("model.safetensors")):
        bfloat16 = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        weights = (bfloat16.astype(np.uint32) << 16).view(np.float32)
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, not halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        out.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
