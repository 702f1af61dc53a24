"""Dense networks: their float models, ONNX, quantisation and hardware."""

from hwneuron.network.model import Layer, Network, Neuron, Quantiser

__all__ = ["Layer", "Network", "Neuron", "Quantiser"]
