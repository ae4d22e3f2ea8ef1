"""Run by each Python that a trial starts. Any from 3.8 on may be, also one without sweeplab."""

import os
import sys

STARTUP = os.path.dirname(__file__)


def _start() -> None:
    if os.environ.get("SWEEP_CAPTURE"):
        package = sys.modules["_sweep_startup"] = type(sys)("_sweep_startup")
        package.__path__ = [STARTUP]  # this folder under a name that needs no sweeplab
        capture = __import__("_sweep_startup.sweep_capture").sweep_capture
        capture.install()
        __import__("_sweep_startup.sweep_files").sweep_files.install(capture.hear_of_reading)
    # This file hides any other of its name, such as Debian's or the user's.
    own = sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != STARTUP]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    _start()
