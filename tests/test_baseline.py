from pathlib import Path

import speakerbench as sb

FOLDER = Path(__file__).with_name("baseline")


def test_the_built_in_methods_are_no_worse():
    results = sb.run(FOLDER / "experiment.toml", jobs=1, progress=False)
    sb.assert_no_regression(FOLDER / "baseline.json", results)
