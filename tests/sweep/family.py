import psutil

from sweep.worker.processes import is_alive

FAMILY = """
import json, os, subprocess, sys, time

def spawn(code, **options):
    return subprocess.Popen([sys.executable, "-S", "-c", code], **options)

SLEEP = "import time; time.sleep(600)"
# Left without parent, session or environment, and with the pipes still open.
DETACH = (
    "import os, time\\n"
    "if pid := os.fork(): os.write(2, b'%d' % pid)\\n"
    "else: os.close(2); os.setsid(); time.sleep(600)"
)
daemon = spawn(DETACH, env={}, stderr=subprocess.PIPE)
pids = [os.getpid(), spawn(SLEEP).pid, int(daemon.stderr.read())]
daemon.wait()
os.chdir(os.environ["LAB"])
ending = sys.argv[1].removeprefix("--ending=")
with open(f"{ending}.partial", "w") as file:
    json.dump(pids, file)
os.rename(f"{ending}.partial", f"{ending}.pids")
print('{"spawned": 2}')
if ending != "exit":
    time.sleep(600)
"""


class Family:
    """`family.py --ending=exit` leaves a child and a daemon. Other endings also hang."""

    def __init__(self, lab):
        self._lab = lab
        lab.write("family.py", FAMILY)

    def has_started(self, ending):
        return (self._lab.folder / f"{ending}.pids").exists()

    def living(self, ending):
        text = (self._lab.folder / f"{ending}.pids").read_text()
        pids = [int(pid) for pid in text.strip("[]").split(",")]
        assert len(pids) == 3
        return [pid for pid in pids if is_alive(pid)]

    def kill(self):
        for file in self._lab.folder.glob("*.pids"):
            for pid in self.living(file.stem):
                psutil.Process(pid).kill()
