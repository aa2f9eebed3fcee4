"""arcprof sample finds its way through the frames that only AArch64 has."""

import pytest
from commands import arcprof, report_json
from compiling import compile_program
from needs import cpu_has
from paths import TESTS
from permissions import allowed_method
from recording import folded_stacks

pytestmark = [pytest.mark.cpu("aarch64"), pytest.mark.usefixtures("in_empty_folder")]

SOURCE = TESTS / "programs/sample/aarch64_frames.c"


def stacks_below_main(method, protection, *kinds):
    flags = "-O2", "-fomit-frame-pointer" if "b-key" in protection else "-fno-omit-frame-pointer"
    compile_program(SOURCE, "frames", *flags, f"-mbranch-protection={protection}")
    arcprof("sample", "--method", allowed_method(method), "./frames", *kinds)
    stacks = folded_stacks()
    assert all(stack.startswith("_start;") for stack in stacks if "repeat" in stack)
    return {stack.partition(";main;")[2] for stack in stacks}


def ending_in(stacks, function):
    return {stack for stack in stacks if stack.split(";")[-1] == function}


@pytest.mark.parametrize("method, protection", [
    ("perf", "pac-ret+leaf"), ("ptrace", "pac-ret+b-key"), ("timer", "standard"),
])
def test_signed_returns_leaves_and_signal_frames(method, protection):
    kinds = ["leaf", "interrupted"] + ["scalable"] * cpu_has("sve")
    stacks = stacks_below_main(method, protection, *kinds)
    handled = "repeat;interrupted;waiting_leaf;__kernel_rt_sigreturn;handler;repeat;leaf"
    assert ending_in(stacks, "leaf") == {"repeat;leaf", handled}
    assert ending_in(stacks, "scalable") == ({"repeat;scalable"} if cpu_has("sve") else set())


def test_code_without_unwind_rules():
    kinds = "bare_leaf", "bare_frame", "bare_caller"
    stacks = stacks_below_main("perf", "pac-ret", *kinds)
    for kind in kinds:
        assert ending_in(stacks, kind) == {f"repeat;{kind}"}
    assert any("guessed" in warning for warning in report_json()["warnings"])


def test_wrong_rules_of_common_libraries():
    stacks = stacks_below_main("perf", "none", "careless_caller", "through_binding")
    assert ending_in(stacks, "bound") == {"repeat;bound"}
    assert ending_in(stacks, "bare_leaf") == {"repeat;careless_caller;bare_leaf"}


@pytest.mark.parametrize("method", ["perf", "ptrace"])
def test_stubs_and_system_calls(method):
    stacks = stacks_below_main(method, "none", "through_stub", "in_kernel")
    assert "repeat;through_stub" in stacks and not any("plt" in stack.lower() for stack in stacks)
    assert any(s.startswith("repeat;in_kernel;getppid;[kernel];sys_getppid") for s in stacks)
    assert not any("guessed" in warning for warning in report_json()["warnings"])
