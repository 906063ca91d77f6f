"""Models of `transformers` that spend their time in products, where there is little to gain."""

import torch
import transformers

from .program import Program


def llama() -> Program:
    config = transformers.LlamaConfig(
        vocab_size=4000,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=2,
        use_cache=False,
    )
    batches = [(torch.randint(4000, (4, length)),) for length in (128, 100, 150, 90)]
    return Program(transformers.LlamaForCausalLM(config), batches, False, lambda y: y.logits)


def swin() -> Program:
    config = transformers.SwinConfig(image_size=112, embed_dim=48, depths=[2, 2], num_heads=[3, 6])
    batches = [(torch.randn(size, 3, 112, 112),) for size in (8, 6, 9, 5)]
    return Program(transformers.SwinModel(config), batches, False, lambda y: y.last_hidden_state)


def resnet() -> Program:
    config = transformers.ResNetConfig(
        embedding_size=32, hidden_sizes=[32, 64, 128], depths=[1, 1, 1], layer_type="basic"
    )
    batches = [(torch.randn(size, 3, 96, 96),) for size in (16, 12, 18, 10)]
    return Program(transformers.ResNetModel(config), batches, False, lambda y: y.pooler_output)
