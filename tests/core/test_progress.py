"""What the log says of long work."""

import time

from uppsne_core.progress import LoggedProgress


def test_the_time_left_does_not_count_the_setting_up(caplog, monkeypatch):
    progress = LoggedProgress()
    with caplog.at_level("INFO", "uppsne"):
        for done, now in enumerate([0, 300, 320]):
            monkeypatch.setattr(time, "monotonic", lambda now=now: now)
            progress("Training", done, 50)
    assert caplog.messages[1:] == ["Training: 1 of 50", "Training: 2 of 50, about 960 s left"]
