"""A small network with its gradients, and Adam."""

import importlib
import itertools
import math
from typing import Any

np: Any = importlib.import_module("numpy")

WIDTH = 64


class Network:
    """Two tanh layers and a linear one. Its parameters, and its gradients, are each one array."""

    def __init__(self, inputs: int, outputs: int, gain: float, chance: Any, extra: int = 0) -> None:
        layers = list(itertools.pairwise([inputs, WIDTH, WIDTH, outputs]))
        shapes = [*layers, *((width,) for _, width in layers), (extra,)]
        self.parameters = np.zeros(sum(map(math.prod, shapes)), "f4")
        self.gradients = np.zeros_like(self.parameters)
        *parts, self.extra = _split(self.parameters, shapes)
        *slopes, self.extra_slope = _split(self.gradients, shapes)
        self.weights, self.biases = parts[:3], parts[3:]
        self.weight_slopes, self.bias_slopes = slopes[:3], slopes[3:]
        for weights, scale in zip(self.weights, (math.sqrt(2), math.sqrt(2), gain), strict=True):
            weights[:] = scale * _orthogonal(weights.shape, chance)

    def __call__(self, inputs: Any) -> Any:
        first = np.tanh(inputs @ self.weights[0] + self.biases[0])
        second = np.tanh(first @ self.weights[1] + self.biases[1])
        self._fed = inputs, first, second
        return second @ self.weights[2] + self.biases[2]

    def backward(self, slope: Any) -> None:
        """Set the gradients, from the loss's slope by the outputs of the last call."""
        for layer in (2, 1, 0):
            fed = self._fed[layer]
            np.matmul(fed.T, slope, out=self.weight_slopes[layer])
            slope.sum(0, out=self.bias_slopes[layer])
            if layer:
                slope = np.dot(slope, self.weights[layer].T) * (1 - fed * fed)


class Adam:
    FIRST, SECOND, EPSILON = 0.9, 0.999, 1e-5

    def __init__(self, networks: list[Network], rate: float, longest_gradient: float) -> None:
        self.networks, self.rate, self.longest_gradient = networks, rate, longest_gradient
        self.moments = [np.zeros((2, len(each.parameters)), "f4") for each in networks]
        self.steps = 0

    def step(self) -> None:
        self.steps += 1
        length = math.sqrt(sum(float(each.gradients @ each.gradients) for each in self.networks))
        scale = min(1, self.longest_gradient / (length + 1e-6))
        for network, (mean, square) in zip(self.networks, self.moments, strict=True):
            gradients = network.gradients * scale
            mean += (1 - self.FIRST) * (gradients - mean)
            square += (1 - self.SECOND) * (gradients * gradients - square)
            size = np.sqrt(square / (1 - self.SECOND**self.steps)) + self.EPSILON
            network.parameters -= self.rate / (1 - self.FIRST**self.steps) * mean / size


def _split(flat: Any, shapes: list[tuple[int, ...]]) -> list[Any]:
    ends = list(itertools.accumulate(map(math.prod, shapes)))
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes, strict=False)]


def _orthogonal(shape: tuple[int, int], chance: Any) -> Any:
    basis, triangle = np.linalg.qr(chance.standard_normal((max(shape), min(shape))))
    basis *= np.sign(np.diag(triangle))
    return basis if basis.shape == shape else basis.T
