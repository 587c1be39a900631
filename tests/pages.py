"""Follow a Markdown page as a reader would, and compare what happens with what the page shows.

| block | is |
|---|---|
| `console` | `$ command` lines, each followed by its output. An exit code other than 0 needs a `$ echo $?` after it |
| `pycon` | a doctest. The blocks of a page share their variables |
| any, with `title="FILE"` | saved as that file; a `diff` replaces its `-` lines in the file with its `+` lines |

`...` in shown output stands for any text. Other blocks, such as `sh` for `make` and `pip`, are not run.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from study import cli

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("specs/**/*.md")])
FENCE = re.compile(r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<body>.*?)^```$', re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_PROGRESS = re.compile(r"^.* \.\.\.\n", re.MULTILINE)  # shown only when the machine is slow


def runnable(page):
    return any(block["language"] in ("console", "pycon") for block in FENCE.finditer(page.read_text(encoding="utf-8")))


@dataclass
class Reader:
    """Works in the current folder, and leaves it wherever the page does."""

    code: int = 0
    variables: dict = field(default_factory=dict)

    def follow(self, markdown):
        for block in FENCE.finditer(markdown):
            if block["file"]:
                self.save(Path(block["file"]), block["body"], edit=block["language"] == "diff")
            elif block["language"] == "console":
                self.console(block["body"])
            elif block["language"] == "pycon":
                self.python(block["body"])

    def save(self, path, text, *, edit):
        if edit:
            lines = text.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
            text = path.read_text(encoding="utf-8")
            assert text.count(old) == 1, f"{path} does not hold this once:\n{old}"
            text = text.replace(old, new)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")

    def console(self, body):
        assert body.startswith("$ "), f"a console block starts with a command:\n{body}"
        for command, shown in _COMMAND.findall(body):
            assert self.code == 0 or command == "echo $?", f"exit code {self.code} is not shown before `{command}`"
            self.code, output = self.execute(command)
            matches = doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS)
            assert matches, f"`{command}` is shown as\n{shown}\nbut prints\n{output}"
        assert self.code == 0, f"exit code {self.code} is not shown after\n{body}"

    def execute(self, command):
        match shlex.split(command, comments=True):
            case ["prespec", *arguments]:
                done = cli(*arguments)
                return done.code, (_PROGRESS.sub("", done.err) + done.out).replace(os.sep, "/")
            case ["git", *_] as words:
                done = subprocess.run(words, capture_output=True, text=True, check=False)
                return done.returncode, done.stderr + done.stdout
            case ["echo", "$?"]:
                return 0, f"{self.code}\n"
            case ["cat", file]:
                return 0, Path(file).read_text(encoding="utf-8")
            case ["cd", folder]:
                os.chdir(folder)
            case ["mkdir", folder] | ["mkdir", "-p", folder]:
                Path(folder).mkdir(parents=True, exist_ok=True)
            case ["cp", "-r", source, target]:
                shutil.copytree(source, target)
            case ["cp", source, target]:
                shutil.copy(source, target)
            case _:
                raise AssertionError(f"the page reader does not know `{command}`")
        return 0, ""

    def python(self, body):
        test = doctest.DocTestParser().get_doctest(body, self.variables, "page", None, 0)
        report = []
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
        assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)
        self.variables = test.globs
