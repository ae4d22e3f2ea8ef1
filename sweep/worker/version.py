"""Which sweeplab a node has. The number alone stays the same from one commit to the next."""

import hashlib
import sys
from importlib import metadata
from pathlib import Path

from sweep.imports import own_packages

_ROOT = Path(__file__).resolve().parents[2]
_SETUP = Path(sys.prefix, "sweeplab-setup")  # which ray_setup.sh leaves


def installed() -> str:
    """The number, and a hash of the code with the bundled studies, as in `0.1.0+3fa9c2d41b7e`."""
    found = (file for package in own_packages() for file in (_ROOT / package).rglob("*.py"))
    modules = {file.relative_to(_ROOT).with_suffix("").parts: file for file in found}
    # Editors leave files that no import could name.
    files = {".".join(n): file for n, file in modules.items() if all(map(str.isidentifier, n))}
    total = hashlib.sha256()
    for name, file in sorted((files | {"": _SETUP} if _SETUP.exists() else files).items()):
        total.update(repr((name, file.read_bytes().splitlines())).encode())
    return f"{metadata.version('sweeplab')}+{total.hexdigest()[:12]}"
