import logging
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
