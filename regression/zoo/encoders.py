"""Pretrained text and speech encoders from Hugging Face, and their sample inputs."""

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from regression.oracle import Array, Feeds
from regression.zoo.catalogue import INPUT_NAME, Network

_TOKENS = 64  # every sentence is shorter, so the attention mask matters
_SENTENCES = {
    "weather": "Rain will spread from the west during the afternoon, and gales are likely along "
    "exposed coasts before the sky clears at night.",
    "recipe": "Whisk three eggs with a pinch of salt, melt the butter in a wide pan, and stir "
    "slowly over a low flame until they have only just set.",
    "question": "How many bytes does the accelerator read for each token?",
}
_SAMPLE_RATE_HZ = 16_000
_SOUND_S = 30


class _LastHiddenState(torch.nn.Module):
    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, x: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        return self.encoder(x, attention_mask=mask).last_hidden_state


def pretrained_encoder(network: Network) -> torch.nn.Module:
    transformers.logging.set_verbosity_error()
    kind = transformers.AutoConfig.from_pretrained(network.identifier).model_type
    # The newer exporter fails on the strides of T5's fused attention.
    attention = "eager" if network.dynamo and kind == "t5" else None
    model = transformers.AutoModel.from_pretrained(
        network.identifier, dtype=torch.float32, attn_implementation=attention
    )
    return _LastHiddenState(model.get_encoder() if model.config.is_encoder_decoder else model)


def sentence(network: Network, name: str) -> Feeds:
    tokenizer = Tokenizer.from_file(hf_hub_download(network.identifier, "tokenizer.json"))
    tokenizer.enable_padding(length=_TOKENS)
    tokens = tokenizer.encode(_SENTENCES[name])
    known = {
        "input_ids": tokens.ids,
        "attention_mask": tokens.attention_mask,
        "token_type_ids": tokens.type_ids,
    }
    return {each: np.array([known[each]], np.int64) for each in network.text_inputs}


def waveform(name: str) -> Array:
    time_s = np.arange(_SOUND_S * _SAMPLE_RATE_HZ) / _SAMPLE_RATE_HZ
    random = np.random.default_rng(0)

    def tone(pitch_hz: Array) -> Array:
        return np.asarray(np.sin(2 * np.pi * np.cumsum(pitch_hz) / _SAMPLE_RATE_HZ))

    def steps(lowest_hz: float, highest_hz: float, per_s: int) -> Array:
        return random.uniform(lowest_hz, highest_hz, _SOUND_S * per_s)[(time_s * per_s).astype(int)]

    if name == "siren":
        parts = [tone(900 + 400 * np.sin(3 * time_s))]
    elif name == "chords":
        parts = [tone(steps(200, 2000, 2)) for _ in range(4)]
    else:  # the harmonics of a voice, louder near two formants that change with each syllable
        pitch_hz, formants_hz = steps(100, 160, 4), (steps(300, 800, 4), steps(900, 2400, 4))
        parts = [
            tone(harmonic * pitch_hz) / (1 + ((harmonic * pitch_hz - formant_hz) / 100) ** 2)
            for harmonic in range(1, 24)
            for formant_hz in formants_hz
        ]
    return np.asarray(0.1 * np.sum(parts, axis=0) + 0.002 * random.standard_normal(time_s.size))


def spectrogram(name: str) -> Feeds:
    """Whisper's log-mel features of a synthetic sound."""
    features = transformers.WhisperFeatureExtractor()(
        waveform(name), sampling_rate=_SAMPLE_RATE_HZ, return_tensors="np"
    )
    return {INPUT_NAME: features["input_features"].astype(np.float32)}
