import io
import logging
import sys
import time

from launch.cli import progress


def test_a_long_task_and_the_time_between_stages_are_not_silent(caplog, monkeypatch):
    def wait_for(text):
        deadline = time.monotonic() + 30
        while text not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)
        assert text in caplog.text

    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.01)
    with caplog.at_level(logging.INFO), progress.heartbeat():
        with progress.Progress().stage("count", 7) as advance:
            advance(2)
            wait_for("count: 2/7")
        caplog.clear()
        wait_for("after count")


def test_a_terminal_has_one_bar_with_the_time_left_and_it_is_gone_before_any_result(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(sys, "stdout", screen)
    with progress.heartbeat():
        progress.follow({"corpus": 1, "weigh": 3})
        with progress.Progress().stage("corpus", 1) as advance:
            advance(1)
        with progress.Progress().stage("weigh-2", 3) as advance:
            advance(1)
            deadline = time.monotonic() + 30
            while "left, weigh-2: 1/3" not in screen.getvalue() and time.monotonic() < deadline:
                time.sleep(0.01)
            print("result")
    *drawn, cleared, last = screen.getvalue().split("\r")
    assert drawn[-1].startswith(" 50% ")
    assert "left, weigh-2: 1/3" in drawn[-1]
    assert (cleared.strip(), last) == ("", "result\n")
