"""End-to-end checks of the vnpu executable against onnxruntime. See docs/testing.md."""
