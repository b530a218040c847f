import os
import pty
import shlex
import subprocess
import sys

import pytest

from mixstudy.shell import command_line

SPEAKS = """
import sys
from mixstudy.terminal import harden_streams
harden_streams()
sys.stdin.read()
print("\u03c3 \u2265 1"), print("\u03c3 \u2265 1", file=sys.stderr)
"""


def speak(**options):
    return subprocess.Popen([sys.executable, "-c", SPEAKS], stdin=subprocess.PIPE, **options)


def test_redirected_text_is_whole_whatever_the_code_page():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    printed = speak(env=os.environ | {"PYTHONIOENCODING": "cp1252"}, **pipes).communicate()
    assert [each.decode() for each in printed] == ["\u03c3 \u2265 1\n"] * 2


def test_a_closed_terminal_is_no_error():
    window, terminal = pty.openpty()
    code = SPEAKS.replace("sys.stdin.read()", "print('ready'); sys.stdin.read()")
    process = subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    assert os.read(window, 5) == b"ready"
    os.close(window)
    process.communicate()
    assert process.returncode == 0


def test_results_that_cannot_be_written_are_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    process = speak(stdout=writer, stderr=subprocess.DEVNULL)
    os.close(writer)
    process.communicate()
    assert process.returncode != 0


def test_a_posix_shell_gets_each_word_back():
    words = ["mixstudy", "run", "my study's $HOME.toml", "--out=a\\b"]
    assert shlex.split(command_line(*words)) == words


@pytest.mark.parametrize(
    ("word", "cmd", "powershell"),
    [
        ("--workers=2", "--workers=2", "--workers=2"),
        (r"results\study", r'"results\study"', r'"results\study"'),
        (r"C:\Ann's R&D", '"C:\\Ann\'s R&D"', '"C:\\Ann\'s R&D"'),
        ("a b\\", r'"a b\\"', r'"a b\\"'),
        ("it's $5", '"it\'s $5"', "'it''s $5'"),
        ("%TEMP%", '""^%"TEMP"^%""', '"%TEMP%"'),
    ],
)
def test_windows_shells_get_their_own_quotes(monkeypatch, word, cmd, powershell):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setenv("PROMPT", "$P$G")
    assert command_line("mixstudy", word) == f"mixstudy {cmd}"
    monkeypatch.delenv("PROMPT")
    assert command_line("mixstudy", word) == f"mixstudy {powershell}"
