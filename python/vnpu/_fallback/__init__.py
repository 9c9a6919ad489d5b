"""Runs a model in parts: on the NPU where it can, and elsewhere in onnxruntime on the host."""
