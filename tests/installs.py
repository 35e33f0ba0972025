"""Install speakerbench in several ways, and run the demo and the README's three jobs in each.

`make installs` runs this. Every environment, input and cache is in a temporary folder.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from speakerbench_datasets.synthetic import Synthetic
from tests.test_docs import ROOT, blocks_of

UV = [sys.executable, "-m", "uv", "--quiet"]
# uv lowers only the requirements that it is given, and not those of a wheel.
OLDEST = ["--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml", "--extra", "onnx"]
PRETRAINED = 'pretrained("resnet34")'
# A library may round differently, and so move a few trials across a threshold.
EER_TOLERANCE = 0.01


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help=f"An ONNX file to score, for {PRETRAINED}.")
    parser.add_argument("--newest", default=sys.executable, help="The newest Python to try.")
    parser.add_argument("--without-onnx", help="One more Python, which has no onnxruntime yet.")
    return parser.parse_args()


def write_inputs(folder):
    """The files that the README's commands name."""
    names = []
    for number, each in enumerate(
        Synthetic(speakers=4, sessions=2, utterances=3).load().utterances
    ):
        names.append(f"{each.speaker}/{each.session}/{number}.wav")
        (folder / "CORPUS" / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(each.path, folder / "CORPUS" / names[-1])
    speakers = pd.factorize(pd.Series(names).str.split("/").str[0])[0]
    with (folder / "trials.txt").open("w") as trials:
        for one, other in combinations(range(len(names)), 2):
            print(int(speakers[one] == speakers[other]), names[one], names[other], file=trials)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(4, 8))[speakers] + rng.normal(size=(len(names), 8))
    np.savez(folder / "embeddings.npz", ids=names, embeddings=vectors)
    _, method = blocks_of(ROOT / "docs/test-your-method-in-noise.md")[0]
    (folder / "my_method.py").write_text(method)


def commands(model):
    readme = (ROOT / "README.md").read_text("utf-8")
    if model:
        readme = readme.replace(PRETRAINED, f'onnx("{model.resolve()}")')
    pretrained, embeddings, noise = re.findall(r"```console\n(speakerbench .*?)\n```", readme, re.S)
    return {
        "demo": "speakerbench run",
        "pretrained": pretrained,
        "embeddings": embeddings,
        "noise": noise,
    }


def eers_of_install(folder, python, requirement, jobs):
    """Install into `folder`, run the jobs there, and return the EER of each cell."""
    venv = folder / "venv"
    subprocess.run([*UV, "venv", "--python", python, venv], check=True)
    subprocess.run([*UV, "pip", "install", "--python", venv, *requirement], check=True)
    write_inputs(folder)
    variables = os.environ | {
        "PATH": os.pathsep.join([str(venv / "bin"), os.defpath]),
        "PYTHONPATH": "",
        "SPEAKERBENCH_CACHE": str(folder / "cache"),
        "SPEAKERBENCH_DATA": str(folder / "data"),
    }
    for name, command in jobs.items():
        subprocess.run(f"{command} --out {name}", shell=True, cwd=folder, env=variables, check=True)
    return pd.concat({name: pd.read_csv(folder / name / "results.csv").eer for name in jobs})


def main(scratch):
    options = parse_options()
    subprocess.run([*UV, "build", "--out-dir", scratch, ROOT], check=True)
    (wheel,), (sdist,) = scratch.glob("*.whl"), scratch.glob("*.tar.gz")
    jobs = commands(options.model)
    installs = {
        "git": (sys.executable, [f"speakerbench[onnx] @ git+{ROOT.as_uri()}"], jobs),
        "wheel-oldest": (sys.executable, [f"{wheel}[onnx]", *OLDEST], jobs),
        "sdist-newest": (options.newest, [f"{sdist}[onnx]"], jobs),
    }
    if options.without_onnx:
        others = {name: command for name, command in jobs.items() if name != "pretrained"}
        installs["wheel-without-onnx"] = options.without_onnx, [wheel], others

    eers = {}
    for name, install in installs.items():
        print(f"\n== {name}", flush=True)
        eers[name] = eers_of_install(scratch / name, *install)
    differences = pd.DataFrame(eers).sub(eers["git"], axis=0).abs().groupby(level=0).max()
    print(f"\nThe largest difference in EER from the first install:\n{differences}")
    return int((differences > EER_TOLERANCE).any(axis=None))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
