"""Faster ways to a frozen vision transformer's features, which change only their rounding."""

from typing import Any

import torch
from timm.layers.mlp import Mlp
from timm.models import vision_transformer
from torch import Tensor, nn

# Past this, the matrix of attention outgrows the processor's cache.
_MOST_UNFUSED_TOKENS = 400


def take_shortcuts(network: Any, device: torch.device, dtype: torch.dtype) -> None:
    """Rewrite ``network`` in place, if it is timm's plain transformer. It can then be neither trained nor moved."""
    if type(network) is not vision_transformer.VisionTransformer or not all(map(_is_plain, network.blocks)):
        return
    if device.type == "cpu" and _suits_onednn(dtype):
        # In bfloat16, torch's fused attention takes twice as long as the two matrix products.
        fused = dtype != torch.bfloat16 or network.patch_embed.num_patches > _MOST_UNFUSED_TOKENS
        for block in network.blocks:
            _pack(block, fused)
    if network.global_pool == "token":
        network.blocks[-1] = _ClassTokenBlock(network.blocks[-1])


def _is_plain(block: Any) -> bool:
    return type(block) is vision_transformer.Block and type(block.attn).__name__ == "Attention"


def _suits_onednn(dtype: torch.dtype) -> bool:
    is_x86 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and (dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported()))


def _pack(block: Any, fused_attention: bool) -> None:
    attention, mlp = block.attn, block.mlp
    attention.fused_attn = fused_attention
    attention.qkv, attention.proj = _PackedLinear(attention.qkv), _PackedLinear(attention.proj)
    if type(block.mlp) is Mlp and type(mlp.act) is nn.GELU and mlp.act.approximate == "none":
        mlp.fc1, mlp.act, mlp.fc2 = _PackedLinear(mlp.fc1, "gelu"), nn.Identity(), _PackedLinear(mlp.fc2)


class _PackedLinear(nn.Module):
    """A linear layer and its activation as one call of oneDNN, on weights that are laid out for it once.

    These are the operators that ``torch.compile`` would choose, without its minute of compiling. ``nn.Linear`` calls
    MKL in float32, which runs at half the speed on AMD's processors with AVX-512.
    """

    def __init__(self, layer: nn.Linear, activation: str = "none") -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), None)
        self.bias, self.activation = layer.bias, activation

    def forward(self, rows: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, self.activation, [], "none")
        return output


class _ClassTokenBlock(nn.Module):
    """The last block, with its MLP run on the class token alone: nothing reads the other tokens."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: Tensor) -> Tensor:
        block = self.block
        token = (tokens + block.ls1(block.attn(block.norm1(tokens))))[:, :1]
        output: Tensor = token + block.ls2(block.mlp(block.norm2(token)))
        return output
