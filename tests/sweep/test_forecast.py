"""The expected time of a run. The clock is a stand-in, so nothing here waits."""

import logging
import sys
from types import SimpleNamespace

import pytest

import robustbench
from robustbench.config import registry
from robustbench.sweep.workers import forecast, translating
from robustbench.systems.base import Capabilities

RUN = ["run", "--system", "py:slow:translate", "--noise", "swap", "--metric", "chrf", "--check", "none", "--dry-run"]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.perf_counter = clock.monotonic = lambda: clock.now
    for module in (forecast, translating):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def slow(clock, monkeypatch):
    """A function that takes `start_up` seconds for each call and `rate` seconds for each character."""
    module = SimpleNamespace(start_up=0, rate=0, asked=[])

    def translate(lines):
        module.asked += lines
        clock.now += module.start_up + module.rate * sum(map(len, lines))
        return lines

    module.translate = translate
    monkeypatch.setitem(sys.modules, "slow", module)
    return module


def test_a_dry_run_tells_start_up_from_speed(cli, slow, write, tmp_path):
    slow.start_up, slow.rate = 120, 0.01
    text = write("text.de", [f"{number:04} {'Wort ' * 9}"[:50] for number in range(3000)])
    done = cli(*RUN[:3], "--src", text, "--lang", "de", "--noise", "none", "--check", "none", "--dry-run")
    assert "about 31 minutes" in done.out  # 3 calls of 120 seconds, and 150,000 characters of 0.01
    assert "--sample" in done.out
    assert len(slow.asked) < 50
    assert not (tmp_path / "results").exists()


def test_a_system_that_fails_its_probe_does_not_fail_the_dry_run(cli, slow):
    slow.rate = None
    done = cli(*RUN, "--limit", 5)
    assert done.status == 0
    assert "could not be timed" in done.err
    assert "not timed" in done.out


@pytest.mark.parametrize(("rate", "expected"), [(0.02, 1), (0.0001, 0)])
def test_a_long_run_says_so_before_its_first_chunk(slow, caplog, no_report, rate, expected):
    slow.rate, seen = rate, []

    def translate(lines):
        if len(lines) > 500:
            seen.append(caplog.text.count("--sample"))
            raise KeyboardInterrupt
        return slow.translate(lines)

    with caplog.at_level(logging.INFO), pytest.raises(KeyboardInterrupt):
        robustbench.run(translate, "swap", check="none")
    assert seen == [expected]


def test_a_system_that_is_not_probed_is_timed_while_it_works(caplog):
    notice = forecast.LongRunNotice({"server": forecast.Workload(characters=100_000)})
    with caplog.at_level(logging.INFO):
        notice.observe("server", 100, 5)
        assert caplog.text == ""
        for _ in range(2):
            notice.observe("server", 900, 7)
    assert caplog.text.count("--sample") == 1
    assert "about 20 minutes" in caplog.text


def test_a_dry_run_counts_a_servers_tokens_and_does_not_call_it(cli, write, monkeypatch):
    class Server:
        description, capabilities, fingerprint = "a paid server", Capabilities(remote=True), None

        def __init__(self, context):
            pass

        def requests(self, texts):
            return len(texts)

        def estimate_tokens(self, texts):
            return 700 * len(texts), 20 * len(texts)

        def translate(self, texts):
            pytest.fail("A dry run called the server.")

    names, load = registry.names, registry.load
    monkeypatch.setattr(registry, "names", lambda kind: [*names(kind), "paid"])
    monkeypatch.setattr(registry, "load", lambda kind, name: Server if name == "paid" else load(kind, name))
    text = ["--src", write("text.de", ["ein Haus", "ein Baum", "ein Weg"]), "--lang", "de"]
    done = cli("run", "--system", "paid", *text, "--noise", "none", "--check", "none", "--dry-run")
    (row,) = (" ".join(line.split()) for line in done.out.splitlines() if line.startswith("paid"))
    assert row == "paid 0 3 3 about 2,100 about 60 not timed"
