"""Small random checkpoints with the names of VGGT's and DINOv2's released ones."""

import zlib

import numpy as np
from safetensors.numpy import save_file

WIDTH, SEMANTIC_WIDTH, FEATURES, CHANNELS = 64, 192, 8, (4, 8, 8, 8)


def layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def block(name, normalised):
    shapes = layer("attn.qkv", 3 * WIDTH, WIDTH) | layer("attn.proj", WIDTH, WIDTH) | layer("norm1", WIDTH)
    shapes |= layer("mlp.fc1", 4 * WIDTH, WIDTH) | layer("mlp.fc2", WIDTH, 4 * WIDTH) | layer("norm2", WIDTH)
    shapes |= {"ls1.gamma": (WIDTH,), "ls2.gamma": (WIDTH,)}
    if normalised:
        shapes |= layer("attn.q_norm", 64) | layer("attn.k_norm", 64)
    return within(name, shapes)


def within(prefix, shapes):
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def vggt_shapes(side, pairs):
    patches = {"cls_token": (1, 1, WIDTH), "pos_embed": (1, 1 + side**2, WIDTH), "register_tokens": (1, 4, WIDTH)}
    patches |= layer("patch_embed.proj", WIDTH, 3, 14, 14) | layer("norm", WIDTH) | block("blocks.0", False)
    aggregator = {"camera_token": (1, 2, 1, WIDTH), "register_token": (1, 2, 4, WIDTH)} | within("patch_embed", patches)
    for pair in range(pairs):
        aggregator |= block(f"frame_blocks.{pair}", True) | block(f"global_blocks.{pair}", True)
    head = layer("norm", 2 * WIDTH) | layer("scratch.output_conv1", FEATURES // 2, FEATURES, 3, 3)
    head |= layer("scratch.output_conv2.0", 32, FEATURES // 2, 3, 3) | layer("scratch.output_conv2.2", 4, 32, 1, 1)
    for level, (count, kernel) in enumerate(zip(CHANNELS, (4, 2, 0, 3), strict=True)):
        head |= layer(f"projects.{level}", count, 2 * WIDTH, 1, 1)
        head |= layer(f"resize_layers.{level}", count, count, kernel, kernel) if kernel else {}
        head[f"scratch.layer{level + 1}_rn.weight"] = (FEATURES, count, 3, 3)
        fusion = layer("out_conv", FEATURES, FEATURES, 1, 1)
        for unit in (2,) if level == 3 else (1, 2):
            for number in (1, 2):
                fusion |= layer(f"resConfUnit{unit}.conv{number}", FEATURES, FEATURES, 3, 3)
        head |= within(f"scratch.refinenet{level + 1}", fusion)
    return within("aggregator", aggregator) | within("point_head", head)


def dinov2_shapes(width=SEMANTIC_WIDTH):
    embeddings = {"cls_token": (1, 1, width), "position_embeddings": (1, 26, width)}
    shapes = layer("norm1", width) | layer("norm2", width) | layer("attention.output.dense", width, width)
    shapes |= layer("mlp.fc1", 4 * width, width) | layer("mlp.fc2", width, 4 * width)
    shapes |= {"layer_scale1.lambda1": (width,), "layer_scale2.lambda1": (width,)}
    for role in ("query", "key", "value"):
        shapes |= layer(f"attention.attention.{role}", width, width)
    embeddings |= layer("patch_embeddings.projection", width, 3, 14, 14)
    return within("embeddings", embeddings) | within("encoder.layer.0", shapes)


def weights(shapes, seed=0):
    def values(name, shape):
        noise = np.random.RandomState(zlib.crc32(name.encode()) ^ seed).standard_normal(shape).astype(np.float32)
        if name.endswith("weight"):
            return noise / np.float32(np.prod(shape[1:]) ** 0.5) if len(shape) > 1 else 1 + noise / 10
        return noise / 4

    return {name: values(name, shape) for name, shape in shapes.items()}


def write_checkpoints(folder, side=5, pairs=24, seed=0):
    paths = [folder / name / "model.safetensors" for name in ("vggt", "semantics")]
    for path, shapes in zip(paths, (vggt_shapes(side, pairs), dinov2_shapes()), strict=True):
        path.parent.mkdir(exist_ok=True)
        save_file(weights(shapes, seed), path)
    return paths


def pixels(side=70):
    return np.random.RandomState(0).randint(256, size=(1, side, side, 3)).astype(np.uint8)
