"""Embed a suite's export with Resemblyzer 0.1.4, as its own README does.

speakerbench export open-1
python embed.py exports/open-1 resemblyzer.npz
"""

import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import torch
from resemblyzer import VoiceEncoder, preprocess_wav

export, out = map(Path, sys.argv[1:])
torch.set_num_threads(1)
encoder, vectors, hours = VoiceEncoder("cpu"), {}, 0.0
start = time.process_time()
for line in (export / "wav.scp").read_text().splitlines():
    name, path = line.split()
    samples, rate = soundfile.read(export / path, dtype="float32")
    vectors[name] = encoder.embed_utterance(preprocess_wav(samples, rate))
    hours += len(samples) / rate / 3600
np.savez(out, **vectors)
print(f"--cost {(time.process_time() - start) / hours:.3g}")
print(f"--parameters {sum(weights.numel() for weights in encoder.parameters())}")
