"""The pytest plugin for the guests of scripts/test-kernels. It chooses tests, and runs each under
real settings of the kernel."""

import platform
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import harness
import pytest

# Levels of perf_event_paranoid above 2 come from a patch that only Debian and its kin have.
CAN_REFUSE_PERF = "Debian" in platform.version()
HAS_BPF_IO = harness.KERNEL_VERSION >= (5, 11)


class Settings(NamedTuple):
    scope: int  # kernel.yama.ptrace_scope
    paranoid: int  # kernel.perf_event_paranoid


def cases(account, *tests):
    """Patterns for one account's cases of tests. A test's other parameters follow a space."""
    patterns = []
    for test in tests:
        name, _, others = test.partition(" ")
        parameters = [account, *others.split()]
        patterns.append(f"{name}[{'-'.join(parameters)}]")
    return patterns


SAFETY = [
    "harm::death_while_paused_at_a_breakpoint expsh-tracer",
    "harm::death_while_threads_hammer_a_breakpoint expsh-hostd",
    "harm::every_signal_arrives_once",
    "harm::waits_see_no_eintr_and_still_time_out",
    "harm::the_owners_stop_is_respected",
    "harm::main_thread_has_exited",
    "harm::children_are_unharmed",
]
BREAKPOINTS = [
    "breakpoints::one_hit_stops_every_thread_on_every_host",
    "breakpoints::pending_until_a_library_loads",
]
LAUNCHES = [
    "launch::break_at_main_and_in_libc_from_the_start",
]
IO = [
    "io::bytes_go_to_the_right_path files",
    "io::families_of_calls_and_histograms",
    "io::no_harm signals",
]
JUMPS = [
    "jumps::conditions_are_tested_in_the_process",
    "jump_safety::registers_flags_red_zone_and_displaced_instructions",
    "jump_safety::hooks_follow_an_exec",
    "jump_safety::a_hooked_library_is_closed_and_opened_again",
]
INSIDE = [
    "watchpoints::a_change_stops_everything_and_shows_both_values",
    "processors::wide_and_atomic_stores_at_a_watchpoint",
    "watchpoints::a_watched_local_ends_with_its_frame",
    "named_conditions::a_condition_follows_pointers_and_tests_for_nan",
    "deadlocks::holders_of_locks_and_their_cycle *",
]
STACKS = ["stacks::wallclock_sees_waiting", "expstack::running_threads_run_on"]

# Each choice lists patterns of tests under the strictest settings that they should work with. Tests
# that have `scope` and `paranoid` as parameters get those. In a pattern, only * is special.
CHOICES = {
    "short": {None: ["guest::what_works_on_a_running_program[1-3-user]"]},
    "all": {
        None: ["guest::what_works_*", "guest::pr_set_ptracer_*", "guest::a_launched_*"],
        Settings(0, 2): [
            *cases("user", *SAFETY, *BREAKPOINTS, *IO, *STACKS, *JUMPS),
            *cases("ptrace", *IO),
            "jump_safety::a_later_shell_clears_up_after_a_killed_agent",
            "jump_safety::a_signal_frame_that_returns_into_the_replaced_bytes",
            "jump_safety::a_filter_like_dockers[*]",
            "harm::exec[user-1]",
            "harm::hardware_breakpoints_survive_the_death_of_all[*]",
            "exec_lock::*[real-*]",
            "pcsamp::total_is_the_kernels[user-forks-*]",
            "pcsamp::rules_choose_threads_now_and_later[user]",
            "pcsamp::a_thread_born_long_after_the_start_is_sampled",
            "io::pipes_and_sockets_have_their_peers[user]",
            "locked_memory::experiments_*",
            "probes::returns_strings_and_variables[user]",
        ],
        Settings(0, 3): [
            *cases("noperf", *SAFETY, *BREAKPOINTS, *STACKS),
            "harm::guardian_lifts_software_breakpoints",
            "harm::every_signal_arrives_once[noperf-kernel]",
            "breakpoints::one_hit_stops_every_thread_on_every_host[noperf-kernel]",
            "harm::execs_while_threads_are_being_seized[user]",
            "pcsamp::total_is_the_kernels[noperf-forks-*]",
            "pcsamp::library_loaded_later[noperf]",
        ],
        Settings(1, 2): cases("user", *LAUNCHES, "launch::children_join"),
        Settings(1, 4): cases("noperf", *LAUNCHES),
        Settings(2, 4): [
            *cases("root", *SAFETY[:4], *LAUNCHES, *IO, *STACKS),
            "breakpoints::pending_until_a_library_loads[root]",
            "io::pipes_and_sockets_have_their_peers[root]",
            "probes::returns_strings_and_variables[root]",
            "probes::markers[root]",
            "stacks::kernel_frames_are_for_root[root]",
        ],
    },
    "arm64": {
        Settings(0, 2): [
            *cases("user", *SAFETY, *BREAKPOINTS, *IO, *STACKS, *JUMPS, *INSIDE),
            *cases("ptrace", *IO),
            *cases("root", *INSIDE[:2]),
            *cases("user", "pcsamp::library_loaded_later", "stacks::inclusive_and_exclusive_time"),
            *cases("user", "stacks::hard_stacks *", "awkward_code::stacks_are_whole_and_named *"),
            *cases("user", "probes::returns_strings_and_variables", "probes::markers"),
            *cases("user", "plugins::user2_times_calls", "trace::classes_switch_while_it_runs"),
            *cases(
                "user", "mem::blocks_that_pass_between_threads", "locks::each_kind_of_lock contends"
            ),
            *cases("user", "crashes::a_signal_stops_all_hosts_before_it_is_delivered"),
            "processors::atomic_additions_go_on_under_watchpoints_and_probes",
            "processors::durations_agree_with_the_clock",
            "pcsamp::total_is_the_kernels[user-forks-*]",
            "jumps::samples_in_hooks_have_whole_stacks[*]",
            "jumps::the_stack_of_a_thread_that_waits_at_a_jump",
            "jump_safety::a_hook_that_computes_with_fractions_keeps_the_vector_registers",
            "jump_safety::signal_handlers_that_hit_hooks",
            "jump_safety::the_heap_keeps_its_room",
            "jump_safety::every_function_of_cpp",
            "waits::a_filter_that_forbids_restart_syscall_is_not_tripped[user]",
            "print::expressions",
            "print::a_librarys_globals_and_thread_local_variables",
            "python::stacks_of_hooks_and_of_a_crash[debian]",
            "python::stacks_that_the_tracer_takes[user]",
            "values_like_gdb::no_value_differs_and_nearly_all_are_shown[gcc-O2-5]",
            "values_like_gdb::no_value_differs_and_nearly_all_are_shown[g++-O2-5]",
            "unit::unit_tests",
        ],
        Settings(0, 3): [
            *cases("noperf", *STACKS, "pcsamp::library_loaded_later", "stacks::hard_stacks deep*"),
            "harm::guardian_lifts_software_breakpoints",
            "harm::waits_see_no_eintr_and_still_time_out[noperf]",
            "breakpoints::one_hit_stops_every_thread_on_every_host[noperf-kernel]",
        ],
        Settings(1, 2): cases("user", *LAUNCHES),
        Settings(2, 4): [
            *cases("root", *SAFETY[:4], *LAUNCHES, *IO, *STACKS),
            "breakpoints::pending_until_a_library_loads[root]",
            "probes::returns_strings_and_variables[root]",
            "stacks::kernel_frames_are_for_root[root]",
        ],
    },
    "tickless": {None: ["guest::cpu_time_on_a_tickless_cpu*"]},
}


def file_of(pattern):
    name = pattern.split("::")[0]
    return "tests/guest_tests.py" if name == "guest" else f"tests/test_{name}.py"


def matches(item, pattern):
    """A pattern need not name the default of the parameter hooks."""
    name = "test_" + pattern.split("::")[1].replace("[", "[[]")
    own_name = item.name.replace("-auto", "")
    return item.nodeid.startswith(file_of(pattern)) and fnmatchcase(own_name, name)


def pytest_addoption(parser):
    parser.addoption("--choice", choices=list(CHOICES), required=True)


def pytest_configure(config):
    choice = CHOICES[config.option.choice]
    config.args = sorted({file_of(each) for patterns in choice.values() for each in patterns})
    if CAN_REFUSE_PERF:
        harness.ACCOUNTS["noperf"] = (harness.USER_ID, 'exec /bin/sh "$@"')


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    chosen = []
    for settings, patterns in CHOICES[config.option.choice].items():
        for pattern in patterns:
            found = [item for item in items if matches(item, pattern)]
            if not found:
                raise pytest.UsageError(f"no test matches {pattern}")
            for item in found:
                parameters = {} if settings else item.callspec.params
                item.settings = settings or Settings(parameters["scope"], parameters["paranoid"])
            chosen += found
    # A ptrace_scope of 3 cannot be lowered again.
    items[:] = sorted(chosen, key=lambda item: item.settings)


def pytest_runtest_setup(item):
    Path("/proc/sys/kernel/yama/ptrace_scope").write_text(str(item.settings.scope))
    Path("/proc/sys/kernel/perf_event_paranoid").write_text(str(item.settings.paranoid))
