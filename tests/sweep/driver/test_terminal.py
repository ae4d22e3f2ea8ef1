"""A sweep in a real terminal, which is suspended and then closed."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

import sweep

STUDY = """
    import os, time
    from pathlib import Path

    def train(params, trial):
        os.chdir(os.environ["LAB"])
        Path(f"began-{params['n']}").touch()
        for step in range(4 if params["n"] == 0 else 10_000):
            time.sleep(0.25)
            trial.log(step, {"x": step})
            trial.save(step)
"""


@pytest.mark.slow
def test_ctrl_z_uses_up_no_timeout_and_a_closed_terminal_exits_with_130(lab):
    lab.sweep("grid: {n: [0, 1]}\nresources: {cpu: 2}\ntimeout: 3", STUDY)
    terminal, inside = os.openpty()
    driver = subprocess.Popen(
        ["setsid", "--ctty", sys.executable, "-P", "-m", "sweep", "run", "s.yaml", "--local"],
        env=lab.environment(TERM="xterm"),
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
        **dict.fromkeys(("stdin", "stdout", "stderr"), inside),
    )
    lab.children.append(driver)
    os.close(inside)
    os.set_blocking(terminal, False)

    def has_begun(n):
        with suppress(BlockingIOError):
            os.read(terminal, 1 << 16)
        return (lab.folder / f"began-{n}").exists()

    lab.wait_until(lambda: has_begun(0))
    driver.send_signal(signal.SIGSTOP)
    time.sleep(4)
    driver.send_signal(signal.SIGCONT)
    lab.wait_until(lambda: has_begun(1))
    os.close(terminal)
    assert driver.wait(120) == 130
    assert sweep.runs("s")["status"].tolist() == ["finished", "pending"]
