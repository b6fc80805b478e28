"""Absurd numbers, streams that fail, and Ctrl-C where it cannot end a wait."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import click
import pytest

from cocoeval_lite._base.threads import run_all

from support.commands import OPTIONS, arguments_for

COMMAND = [sys.executable, "-m", "cocoeval_lite"]
HUGE = "9" * 23
NUMERIC = [
    (name, option)
    for name, option in OPTIONS
    if isinstance(option.type, click.types.IntParamType | click.types.FloatParamType)
]
# Flags that commands share are tried on the first. Text is left out, as it may name a host.
DISTINCT = {
    (option.opts[-1], option.help): (name, option)
    for name, option in reversed(OPTIONS)
    if not isinstance(option.type, click.types.StringParamType | click.Path | click.Choice)
}
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and devices")


def label(value):
    return getattr(value, "name", value)


@pytest.fixture
def inputs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return example / "coco" / "gt.json", example / "coco" / "pred.json"


@pytest.mark.parametrize(("command", "option"), NUMERIC, ids=label)
def test_nan_is_refused(command, option, inputs, run_cli):
    run = run_cli(*arguments_for(command, *inputs), option.opts[-1], "nan")
    assert (run.code, run.out) == (2, "")
    assert option.opts[-1] in run.err


@pytest.mark.parametrize(("command", "option"), DISTINCT.values(), ids=label)
def test_an_extreme_number_is_answered_or_refused(command, option, inputs, run_cli):
    form = {"area_ranges": "big=0:{}", "gates": "AP={}"}.get(option.name, "{}")
    for number in (HUGE, f"-{HUGE}", "9" * 400, 2**63 - 1, 2**31, "inf", "-inf", "nan", 1e308, 0):
        value = f"{option.opts[-1]}={form.format(number)}"
        run = run_cli(*arguments_for(command, *inputs), value, "--json")
        assert run.code in (0, 2), value
        assert run.json["schema"] == 1 if run.code == 0 else run.out == ""


def test_any_number_of_threads_gives_the_same_result(inputs, run_cli):
    assert run_cli("batch", *inputs, "--threads", HUGE) == run_cli("batch", *inputs)


def in_shell(redirection, *arguments):
    line = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("redirection", [">&-", "1</dev/null"])
def test_a_closed_standard_output_is_named(redirection, inputs):
    run = in_shell(redirection, "eval", *inputs)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert run.stderr.startswith("error: Standard output")


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null"])
def test_the_leaderboard_needs_no_standard_error(redirection, inputs, run_cli):
    run = in_shell(redirection, "batch", *inputs, "--csv", "board.csv")
    assert (run.returncode, run.stdout) == (0, run_cli("batch", *inputs).out)
    assert "best" in Path("board.csv").read_text(encoding="utf-8")
    assert in_shell(redirection, "eval", "--no-such-flag").returncode == 2


@pytest.mark.slow
@posix_only
def test_a_script_that_is_waited_for_may_finish_saving_after_ctrl_c(tmp_path):
    """This is how `run` works on Windows, where the console interrupts both processes."""
    script = tmp_path / "train.py"
    script.write_text(
        "import time\n"
        "try:\n print('training', flush=True); time.sleep(120)\n"
        "except KeyboardInterrupt:\n time.sleep(0.6); print('saved'); raise SystemExit(7)\n"
    )
    launcher = (
        "import os, sys, types; from cocoeval_lite._cli import main, run_script;"
        "run_script.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", launcher, "run", script],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "training\n"
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("saved\n", 7)


def test_the_main_thread_waits_for_work_only_in_short_steps(inputs, run_cli, monkeypatch):
    """Windows notices Ctrl-C only when a wait ends."""
    timeouts, wait = [], threading.Condition.wait

    def noting(condition, timeout=None):
        is_start = sys._getframe(2).f_code.co_name == "start"  # Of a thread, which takes no time.
        if threading.current_thread() is threading.main_thread() and not is_start:
            timeouts.append(timeout)
        return wait(condition, timeout)

    monkeypatch.setattr(threading.Condition, "wait", noting)
    run_all(lambda _: threading.Event().wait(0.05), range(2), threads=2)
    assert run_cli("batch", *inputs).code == 0
    assert timeouts and all(timeout is not None and timeout < 1 for timeout in timeouts)
