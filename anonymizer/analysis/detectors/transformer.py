"""DINOv2-small's forward pass (Oquab et al., 2023), from its makers' file, without PyTorch."""

from pathlib import Path

import cv2
import numpy as np

from anonymizer.core.boxes import Floats, Pixels

PATCH_PX, PATCHES = 14, 7
VIEW_PX = PATCH_PX * PATCHES
LAYERS, HEADS, WIDTH, TRAINED_PATCHES = 12, 6, 384, 37
MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255


class Transformer:
    def __init__(self, path: Path) -> None:
        from safetensors.numpy import load_file

        self._weights = load_file(path)
        first, grid = np.split(self._weights["embeddings.position_embeddings"][0], [1])
        planes = grid.T.reshape(WIDTH, TRAINED_PATCHES, TRAINED_PATCHES)
        fewer = [cv2.resize(p, (PATCHES, PATCHES), interpolation=cv2.INTER_CUBIC) for p in planes]
        self._positions = np.reshape(fewer, (WIDTH, -1)).T
        self._class_token = self._weights["embeddings.cls_token"] + first

    def features(self, views: Pixels) -> Floats:
        """Of each view: the class token, the middle token, and the mean of the middle nine."""
        count = len(views)
        patches = ((views - MEAN) / SPREAD).reshape(count, PATCHES, PATCH_PX, PATCHES, PATCH_PX, 3)
        patches = patches.transpose(0, 1, 3, 5, 2, 4).reshape(count, PATCHES**2, -1)
        tokens = self._linear("embeddings.patch_embeddings.projection", patches) + self._positions
        tokens = np.concatenate([self._class_token.repeat(count, axis=0), tokens], axis=1)
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            attended = self._attend(f"{layer}.attention", self._norm(f"{layer}.norm1", tokens))
            tokens += attended * self._weights[f"{layer}.layer_scale1.lambda1"]
            hidden = gelu(self._linear(f"{layer}.mlp.fc1", self._norm(f"{layer}.norm2", tokens)))
            mixed = self._linear(f"{layer}.mlp.fc2", hidden)
            tokens += mixed * self._weights[f"{layer}.layer_scale2.lambda1"]
        tokens = self._norm("layernorm", tokens)
        grid = tokens[:, 1:].reshape(count, PATCHES, PATCHES, WIDTH)
        return np.hstack([tokens[:, 0], grid[:, 3, 3], grid[:, 2:5, 2:5].mean(axis=(1, 2))])

    def _attend(self, name: str, tokens: Floats) -> Floats:
        query, key, value = (
            self._linear(f"{name}.attention.{part}", tokens)
            .reshape(*tokens.shape[:2], HEADS, -1)
            .swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        logits = query @ key.swapaxes(2, 3) / (WIDTH // HEADS) ** 0.5
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        mixed = (odds / odds.sum(axis=-1, keepdims=True)) @ value
        return self._linear(f"{name}.output.dense", mixed.swapaxes(1, 2).reshape(tokens.shape))

    def _linear(self, name: str, tokens: Floats) -> Floats:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        flat = tokens.reshape(-1, tokens.shape[-1]) @ weight.reshape(len(bias), -1).T + bias
        return np.reshape(flat, (*tokens.shape[:2], -1))

    def _norm(self, name: str, tokens: Floats) -> Floats:
        centred = tokens - tokens.mean(axis=-1, keepdims=True)
        scaled = centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-6)
        return np.asarray(scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"])


def gelu(x: Floats) -> Floats:
    """In its hyperbolic form, which is within 0.001 of the exact one."""
    return np.asarray(0.5 * x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x))))
