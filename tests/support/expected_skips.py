"""With ARCPROF_STRICT_SKIPS=1, as in CI, a test that skips fails unless its reason is listed here.

List only what no installation can mend. A missing program belongs in scripts/packages.txt.
"""

import os
import re

import pytest

# A pattern for the whole of the reason given to pytest.skip, and why a sound machine may give it.
EXPECTED = {
    r"needs a CPU with .*": "CPUs differ; many lack AVX-512",
    r"needs hardware counters": "most virtual machines have none",
    r"needs root, .*": "the tests may be run by an ordinary user",
    r"needs the right to .*": "containers and hardened kernels forbid perf, ptrace or namespaces",
    r"needs random addresses, .*": "the administrator can turn them off",
    r"needs a kernel with .*": "older kernels lack it, and others are built or set without it",
    r"needs a file system with access lists": "not every one has them",
    r"this sanitizer does not work here": "old sanitizers fail under a newer kernel's addresses",
    r"ASan reserves more memory than the limit": "the test runs in the plain build",
    r"ARCPROF_CORPUS does not name .*": "third-party profiles are not part of the project",
}


def fail_if_unexpected(report):
    if not (report.skipped and os.environ.get("ARCPROF_STRICT_SKIPS")):
        return
    is_xfail = vars(report).pop("wasxfail", None) is not None
    reason = "xfail" if is_xfail else report.longrepr[2].removeprefix("Skipped: ")
    if not any(re.fullmatch(pattern, reason) for pattern in EXPECTED):
        report.outcome = "failed"
        report.longrepr = f"skipped, and not for a reason in expected_skips.py: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_unexpected((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_unexpected((yield).get_result())
