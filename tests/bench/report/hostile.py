"""A run in which every name tries to be markup."""

from speakerbench.results.record import Fault
from tests.bench.fake_runs import fake_run, with_record

SCRIPT = "</script><img src=x onerror=alert(1)>"
FORMULA = '=SUM(A1,"x")|`b`'
TEX = r"\input{x}$_a^$%&#~[red]"
LINK = "[a](b) *c* _d_ &lt;"
SPEAKERS = [SCRIPT, FORMULA, TEX, LINK, "Zoë\x1b[31m\nnext", "話者"]


def hostile_run():
    run = fake_run(
        [FORMULA, SCRIPT],
        ["[1]"],
        [TEX, LINK],
        noises=["\"'><b>\x1b[2J"],
        snrs=(10, 0),
        speakers=SPEAKERS,
        skills={"[1]": -2.5},
        baseline={"vad": FORMULA},
        name=SCRIPT,
    )
    fault = Fault(method=SCRIPT, message=LINK, traceback=f"```\n</details>{SCRIPT}\n\x1b[2J")
    last = run.record.cells[-1].model_copy(
        update={"status": "failed", "reason": FORMULA, "faults": (fault,), "notes": (SCRIPT,)}
    )
    texts = dict.fromkeys(("caveats", "notes", "skipped_files"), (SCRIPT, "# 1. - x"))
    return with_record(
        run,
        cells=(*run.record.cells[:-1], last),
        dataset=FORMULA,
        command=SCRIPT,
        credit=SCRIPT,
        experiment={SCRIPT: SCRIPT},
        **texts,
    )
