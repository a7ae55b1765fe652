"""Running the command line in this process."""

import re

import pytest

from tichujax.cli import main


def refusal(capsys, *argv):
    """Why the command is refused: our one line, or the words in tyro's box."""
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in argv])
    text = re.sub(r"\x1b\[[0-9;]*m", "", capsys.readouterr().err).strip()
    assert stop.value.code == 2
    if not text.startswith("error: ") and "For full helptext" in text:
        return " ".join(re.sub("[╭╮╰╯│─]", " ", text).split())
    (line,) = text.splitlines()
    assert line.startswith("error: ")
    return line
