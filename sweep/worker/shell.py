"""Running shell scripts from the snapshot, with `$0` and `BASH_SOURCE` as they would have been."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from sweep.startup.sitecustomize import CONFIGURATION, FROZEN, LOG, SNAPSHOT, STARTUP, mark_written
from sweep.store.snapshot import Snapshot
from sweep.values import digest

_SHELL = re.compile(r"(ba|da|k|z)?sh")
_ADAPTED = f'"${SNAPSHOT}/shell$(realpath -m -- %s)"'
# bash runs this before every script. It starts again with the same options, on the copy.
# That is evaluated and not sourced, since scripts test whether they are.
_BASH_ENV = f"""
if [ -z "${{BASH_EXECUTION_STRING-}}" ] && [ -f {_ADAPTED % '"$0"'} ]; then
  _line=(); while IFS= read -rd '' _word; do _line+=("$_word"); done </proc/$$/cmdline
  exec "$BASH" "${{_line[@]:1:${{#_line[@]}}-$#-2}}" \\
    -c 'eval "$(<{_ADAPTED % '"$0"'})"' "$0" "$@"
fi
if [ -n "${{SWEEP_BASH_ENV-}}" ]; then . "$SWEEP_BASH_ENV"; fi
"""
_SOURCING = re.compile(r"""(?m)^([ \t]*(?:source|\.) +)([^\n;&|#]+\.(?:ba)?sh["']?) *$""")
_HEREDOC = r"""(?ms:<<-? *["'\\]?(\w+)["']?.*?^\s*\1$)"""
_SETS_PATH = re.compile(rf"{_HEREDOC}|(?<![\w{{])PYTHONPATH=")
_FOR_PYTHON = re.compile(r"\b(python[\d.]*|torchrun|accelerate|deepspeed)\b|^\s*(export )?\w+=\S*$")
_WRITES = re.compile(r"\b(sed|yq|perl) +-\w*i|\b(cp|mv|rm|tee) ")


def adapt_scripts(snapshot: Snapshot, scripts: Sequence[Path]) -> None:
    (snapshot.folder / "bash_env").write_text(_BASH_ENV)
    for path in scripts:
        text = os.fsdecode(snapshot.copy_of(path).read_bytes())
        own, quoted = f"_source_{digest(str(path))[:8]}", shlex.quote(str(path))
        text = re.sub(r"(?<=[${])BASH_SOURCE(\[0\])?(?![\[\w])", own, text)
        text = _SOURCING.sub(lambda line: f"{line[1]}{_copy_or_itself(line[2])}", text)
        first = f'{own}={quoted}; [ "$0" -ef {quoted} ] && {own}=$0; '
        first += f"""printf '{FROZEN} %s\\n' {quoted} >>"${LOG}"; """  # lines keep their numbers
        (adapted := snapshot.copy_of(path, "shell")).parent.mkdir(parents=True, exist_ok=True)
        adapted.write_bytes(os.fsencode(first + _keeping_startup(text)))


def _copy_or_itself(word: str) -> str:
    choice = f'if [ -f "$_copy" ]; then echo "$_copy"; else echo {word}; fi'
    return f'"$(_copy={_ADAPTED % word}; {choice})"'


def _keeping_startup(text: str) -> str:
    """A script that sets PYTHONPATH would otherwise start a Python that knows no snapshot."""
    return _SETS_PATH.sub(lambda m: m[0] if m[1] else f"{m[0]}{shlex.quote(STARTUP)}:", text)


def is_shell_script(path: Path) -> bool:
    return path.suffix in (".sh", ".bash") or (not path.suffix and bool(_shell_of(path)))


def on_snapshot(line: Sequence[str]) -> list[str]:
    """The command line that runs the same script from its copy. bash would find that itself."""
    snapshot = Snapshot(Path(os.environ.get(SNAPSHOT, "")))
    line = [re.sub("^PYTHONPATH=", lambda own: f"{own[0]}{STARTUP}:", word) for word in line]
    for at, word in enumerate(line):
        adapted = snapshot.copy_of(path := Path(os.path.realpath(word)), "shell")
        if os.path.isfile(adapted):  # noqa: PTH113 (pathlib raises for a name that is too long)
            before = [Path(each).name for each in line[:at] if not each.startswith("-")]
            shell = [] if at else _shell_of(snapshot.copy_of(path))
            if shell or (before and _SHELL.fullmatch(before[-1]) and "-c" not in line[:at]):
                run = f'eval "$(cat {shlex.quote(str(adapted))})"'
                return [*line[:at], *shell, "-c", run, *line[at:]]
    return line


def leave_unfrozen(snapshot: Snapshot, script: Path, folder: Path) -> None:
    """What a script writes is an output. What it reads by itself, Python must read alike."""
    for command, word, is_output in _words(os.fsdecode(script.read_bytes())):
        for path in {(start / word).resolve() for start in (folder, script.parent)}:
            if is_output:
                mark_written(str(snapshot.folder), str(path))
                snapshot.copy_of(path, "shell").unlink(missing_ok=True)
            elif word.endswith(CONFIGURATION) and not _FOR_PYTHON.search(command):
                snapshot.copy_of(path).unlink(missing_ok=True)


def _words(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each simple command, a file that it names, and whether it is sure to write that."""
    text = re.sub(r"(?m)\\\n|^\s*#.*", "", text)
    text = re.sub(r"""(["'])(.*?)\1""", lambda quoted: re.sub("[;|&]", " ", quoted[2]), text)
    for name, value in re.findall(r"(?m)(?:^|\s)(\w+)=([\w./-]+)(?= *;| *$)", text):
        text = re.sub(rf"\${name}\b|\$\{{{name}}}", value, text)
    for command in re.split(r"[\n;|&]", text):
        words = re.findall(r"(> *)?(\S*[)}]/|\$\w+/)?([\w./-]{1,200})", command)
        for number, (arrow, elsewhere, word) in enumerate(words, 1):
            is_target = arrow or (number == len(words) and _WRITES.search(command))
            is_sure = not elsewhere and command.count(Path(word).name) == 1
            if word.endswith((".py", ".sh", *CONFIGURATION)):
                yield command, word, bool(is_target and is_sure)


def _shell_of(script: Path) -> list[str]:
    """What its #! line names, if that is a shell."""
    with script.open("rb") as file:
        first = os.fsdecode(file.readline(256))
    words = first[2:].split() if first.startswith("#!") else []
    return words if any(_SHELL.fullmatch(Path(word).name) for word in words[:2]) else []
