"""Running the command line in this process."""

import re

import pytest

from tichujax.cli import main


def refusal(capsys, *argv):
    """Why the command is refused: our one line, or the words in tyro's box."""
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in argv])
    colours_and_gpu_notice = r"\x1b\[[0-9;]*m|note: there is an NVIDIA driver.*"
    text = re.sub(colours_and_gpu_notice, "", capsys.readouterr().err).strip()
    assert stop.value.code == 2
    if not text.startswith("error: ") and "For full helptext" in text:
        return " ".join(re.sub("[╭╮╰╯│─]", " ", text).split())
    (line,) = text.splitlines()
    assert line.startswith("error: ")
    return line


def run(capsys, *argv):
    """What the command prints."""
    main([str(word) for word in argv])
    return capsys.readouterr().out
