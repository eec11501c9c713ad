import copy

import pytest
import torch
from timm.layers import SwiGLUPacked
from timm.models.vision_transformer import ParallelScalingBlock, VisionTransformer

from osda.backbones import shortcuts
from osda.core.devices import fast_dtype

CPU = torch.device("cpu")


def transformer(**options):
    torch.manual_seed(0)
    network = VisionTransformer(32, 8, num_classes=0, embed_dim=48, depth=2, num_heads=3, **options).eval()
    for weights in network.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    return network


@pytest.mark.parametrize("has_onednn", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {"init_values": 0.5},
        {"global_pool": "avg", "qkv_bias": False},
        {"reg_tokens": 2, "qk_norm": True, "act_layer": "gelu_tanh"},
        {"mlp_layer": SwiGLUPacked},
        {"block_fn": ParallelScalingBlock},
    ],
)
@torch.no_grad()
def test_shortcuts_keep_the_features_in_any_batch(options, has_onednn, monkeypatch):
    if not has_onednn:
        monkeypatch.setattr(shortcuts, "_suits_onednn", lambda dtype: False)
    network, images = transformer(**options), torch.randn(5, 3, 32, 32)
    expected = network(images)
    for dtype, tolerance in ((torch.float32, 1e-4), (fast_dtype(CPU), 0.15)):
        fast = copy.deepcopy(network).to(dtype)
        shortcuts.take_shortcuts(fast, CPU, dtype)
        for batch in (slice(None), slice(3, 4)):
            torch.testing.assert_close(fast(images[batch].to(dtype)).float(), expected[batch], atol=tolerance, rtol=0)
