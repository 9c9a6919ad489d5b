"""Seeded random graphs on random targets, compared with onnxruntime."""
