import signal

import pytest
from hypothesis import HealthCheck, settings

from handrail import Check
from handrail_kit.records.host_prover import Proof

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores these signals, and the programs under test would inherit that.
for name in ("SIGINT", "SIGQUIT"):
    if hasattr(signal, name) and signal.getsignal(signal.Signals[name]) is signal.SIG_IGN:
        signal.signal(signal.Signals[name], signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(handrail_home):
    """Every test gets a scratch home."""
    return handrail_home


@pytest.fixture
def project(handrail_project):
    return handrail_project


@pytest.fixture
def untried_hooks(monkeypatch):
    """The installer's self-test starts an engine, so only the tests about it run it."""
    monkeypatch.setattr(
        "handrail_setup.installer.protection.self_test",
        lambda host, *_: Proof(Check(f"{host.name} hook", "info", "Not tried.")),
    )
