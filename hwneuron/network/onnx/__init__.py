"""Dense networks from and to ONNX files."""

from hwneuron.network.onnx.reader import read_onnx
from hwneuron.network.onnx.writer import write_onnx

__all__ = ["read_onnx", "write_onnx"]
