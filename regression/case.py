"""A model together with the inputs to run it on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from regression.oracle import Feeds, quantise


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    feeds: Feeds

    def quantised(self, **options: Any) -> "Case":
        """The QDQ form; see `quantise`. Calibration on damped inputs makes some values saturate."""
        damped = {name: values * 0.9 for name, values in self.feeds.items()}
        return Case(quantise(self.model, [damped], **options), self.feeds)

    def save(self, path: Path, *, weights_file: str | None = None) -> Path:
        """Writes the model, with tensors of 1 KiB and more in `weights_file` if that is given."""
        # Saving external data strips it from the model, so work on a copy.
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        onnx.save(model, path, save_as_external_data=bool(weights_file), location=weights_file)
        return path
