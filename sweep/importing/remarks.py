"""What an import could not carry over as it was."""

from collections.abc import Container
from typing import Any

from sweep.complaints import Complaint, KeyPath


class Remarks:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, path: KeyPath, remark: str) -> None:
        self.lines.append(f"{'.'.join(map(str, path))}: {remark}")

    def add_unused(self, path: KeyPath, block: dict[str, Any], used: Container[str]) -> None:
        for key in block:
            if key not in used:
                self.add((*path, key), "this has no equivalent, and is left out.")


def mapping(value: Any, path: KeyPath, example: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not value:
        raise Complaint(path, f"this should be a mapping, as in {example}.")
    return value
