"""Dense networks from and to ONNX files."""

from hwneuron.network.onnx.reader import read_onnx

__all__ = ["read_onnx"]
