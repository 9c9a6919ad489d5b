"""torchvision's ViT-B/16 with the weights of a checkpoint in Hugging Face's naming."""

import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

_LAYERS = 12
_TOP_NAMES = {
    "conv_proj": "vit.embeddings.patch_embeddings.projection",
    "encoder.ln": "vit.layernorm",
    "heads.head": "classifier",
}
_LAYER_NAMES = {
    "ln_1": "layernorm_before",
    "self_attention.out_proj": "attention.output.dense",
    "ln_2": "layernorm_after",
    "mlp.0": "intermediate.dense",
    "mlp.3": "output.dense",
}


def pretrained_vit(repository: str) -> torch.nn.Module:
    saved = load_file(hf_hub_download(repository, "model.safetensors"))
    state = {
        "class_token": saved["vit.embeddings.cls_token"],
        "encoder.pos_embedding": saved["vit.embeddings.position_embeddings"],
    }
    for kind in ("weight", "bias"):
        state |= {f"{new}.{kind}": saved[f"{old}.{kind}"] for new, old in _TOP_NAMES.items()}
        for layer in range(_LAYERS):
            ours, theirs = f"encoder.layers.encoder_layer_{layer}", f"vit.encoder.layer.{layer}"
            for new, old in _LAYER_NAMES.items():
                state[f"{ours}.{new}.{kind}"] = saved[f"{theirs}.{old}.{kind}"]
            parts = [f"{theirs}.attention.attention.{part}" for part in ("query", "key", "value")]
            joined = torch.cat([saved[f"{part}.{kind}"] for part in parts])
            state[f"{ours}.self_attention.in_proj_{kind}"] = joined
    module = torchvision.models.vit_b_16()
    module.load_state_dict(state)
    return module
