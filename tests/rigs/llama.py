"""A real llama.cpp server on loopback with a real, very small and very bad chat model.

with llama_server() as llama:
    config = {"lanes": {"default": llama.lane("openai-chat")}}
"""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.rigs import outside

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_STARTUP_SECONDS = 120


@dataclass(frozen=True)
class Llama:
    url: str
    context_tokens: int

    def lane(self, adapter="openai-chat", **settings):
        limits = {"max_tokens": 200, "context_tokens": self.context_tokens}
        return {"adapter": adapter, "model": "smol", "base_url": f"{self.url}/v1", **limits, **settings}


@contextmanager
def llama_server(context_tokens=8192):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [outside.conda("llama.cpp=*=cpu*") / "bin/llama-server", "--model", _gguf(), "--jinja", "--parallel", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(context_tokens), "--temp", "0"]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            llama = Llama(f"http://127.0.0.1:{port}", context_tokens)
            _await_health(llama.url, server, log)
            yield llama
        finally:
            server.kill()


def _await_health(url, server, log):
    deadline = time.monotonic() + _STARTUP_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if httpx.get(f"{url}/health").is_success:
                return
        except httpx.TransportError:
            pass
        time.sleep(0.1)
    log.seek(0)
    raise RuntimeError(f"llama-server did not start:\n{log.read()[-4000:].decode(errors='replace')}")


def _gguf():
    path = outside.TOOLS / "smollm2-135m-instruct.gguf"
    if not path.exists():
        from huggingface_hub import snapshot_download

        source = snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"])
        with tempfile.TemporaryDirectory(dir=outside.TOOLS) as folder:
            _convert(Path(source), Path(folder, path.name))
            Path(folder, path.name).replace(path)
    return path


def _convert(source, target):
    """llama.cpp's package has no converter."""
    import gguf
    import numpy
    import safetensors

    config = json.loads((source / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_tokenizer(writer, source, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        bits = numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16  # bfloat16 is half a float32
        weights = bits.view(numpy.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves each head's two rotary halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, source, config):
    from gguf import TokenType

    tokenizer = json.loads((source / "tokenizer.json").read_text())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType.CONTROL if token in special else TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads((source / "tokenizer_config.json").read_text())["chat_template"])
