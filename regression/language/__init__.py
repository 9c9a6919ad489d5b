"""Language models: exports, onnxruntime as their oracle, and the long check."""
