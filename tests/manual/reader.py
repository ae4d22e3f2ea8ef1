"""Does what a page says, from top to bottom, in a scratch folder.

| Block | What happens |
|---|---|
| `sh` | Each `sweep` command is run, unless unrun.py lists it. Any other must be listed. |
| One that the page puts "in `FILE`" | It is saved there, and a later block must name it. |
| Any other `python` | It is run, after the page's earlier blocks. |
| `text` | It is output or a diagram. |
| Any other | The page's test must say what to do with it, or it fails. |
"""

import ast
import re
import shlex
from pathlib import Path

import pytest

from tests.manual.pages import blocks
from tests.manual.unrun import check_for, refuse


class Reader:
    def __init__(self, lab):
        self.lab = lab
        self.shrunk = {}  # for the start of a command, the `--set` values that make it quick
        self.on_ray = set()  # the commands that do not use the local backend
        self.results = {}  # by command line

    def follow(self, page, special=None):
        """`special` maps a fragment of a block's text to a function that takes the block."""
        special, names, unused = dict(special or {}), {}, set()
        for block in blocks(page):
            unused = {name for name in unused if name not in block.text}
            try:
                if fragment := next((each for each in special if each in block.text), None):
                    special.pop(fragment)(block)
                elif block.language == "sh":
                    self.type_in(block)
                elif block.filename:
                    self.lab.write(block.filename, block.text)
                    unused.add(block.filename)
                elif block.language == "python" and _does_something(block.text):
                    exec(compile(block.text, block.place, "exec"), names)
                elif block.language != "text":
                    refuse(f"The block at {block.place}")
            except Exception as error:
                error.add_note(f"This is the block at {block.place}.")
                raise
        assert not unused, f"no command in {page} uses these files"
        assert not special, f"{page} no longer has these blocks"

    def type_in(self, block):
        for words in block.commands:
            if check := check_for(words):
                check(words, self.lab)
            else:
                self.run(shlex.join(words))

    def run(self, line):
        words, output = shlex.split(line), None
        if words[-2:-1] == [">"]:
            *words, _, output = words
        with pytest.MonkeyPatch.context() as patch:
            while re.match(r"\w+=", words[0]):
                patch.setenv(*words.pop(0).split("=", 1))
            if words[0] != "sweep":
                refuse(f"`{line}`")
            result = self.results[line] = self._sweep(words[1:])
        if output:
            self.lab.write(output, result.stdout)
        return result

    def _sweep(self, arguments):
        line = " ".join(arguments)
        less = [
            f"--set={x}" for start, xs in self.shrunk.items() if line.startswith(start) for x in xs
        ]
        if arguments[0] == "run" and not less and not Path(arguments[1]).is_file():
            refuse(f"`sweep {line}`, which is not shrunk,")
        if line in self.on_ray:
            return self.lab.run(*arguments, *less)
        result = self.lab.call(*arguments, *less)
        assert result.exit_code == 0, result.stderr
        return result


def _does_something(code):
    idle = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    return not all(isinstance(statement, idle) for statement in ast.parse(code).body)
