"""Wrong and unusual drivers under the checkers, and vnpu's own with one precaution deleted."""

import re
import subprocess

import pytest

from regression import rv32
from regression.runner import EXAMPLE, ROOT, build_folder
from regression.tests.helpers import RELEASE, findings

FOLDER = ROOT / "regression/drivers"
UNKIND = ("--data-cache", "--store-buffer", "--garbage", "1")
FRAME = re.compile(r"<(\S+)\+(\w+)>")

# A statement that is a barrier, a cache operation or an invalidation of the IOMMU.
PRECAUTION = re.compile(
    r"^ +((vnpu|board)_(barrier|clean|invalidate\w*)\(|CBO_\w+\(|vnpu_write\w*\(.*IOMMU_INVALIDATE)"
    r"[^;]*;",
    re.M,
)
SHIPPED = sorted(
    path
    for pattern in ("driver/*.c", "runtime/*.c", "rv32/platform.c")
    for path in (ROOT / "firmware").glob(pattern)
)
SITES = [(path, found) for path in SHIPPED for found in PRECAUTION.finditer(path.read_text())]


def compile_firmware(output, *arguments):
    machine = ["-misa-spec=2.2", "-march=rv32imc", "-mabi=ilp32"]
    flags = ["-std=c11", "-ffreestanding", "-O2", "-gdwarf-4", "-nostdlib"]
    includes = [f"-I{ROOT}", f"-I{build_folder() / 'generated'}", f"-Wa,-I{RELEASE}"]
    command = [rv32.COMPILER, *machine, *flags, *includes, *arguments, "-lgcc", "-o", output]
    subprocess.run(list(map(str, command)), check=True)
    return output


class Driver:
    """A file of the folder, whose opening comment may give a finding and options."""

    def __init__(self, name, folder):
        self.source = FOLDER / f"{name}.c"
        heading = dict(
            re.findall(r"^// (Finding|Options|Core): (.*)", self.source.read_text(), re.M)
        )
        self.finding = heading.get("Finding")
        self.options = heading.get("Options", "").split()
        self.core = heading.get("Core", "0")
        start = ["-T", FOLDER / "link.ld", FOLDER / "start.S"]
        self.elf = compile_firmware(folder / f"{name}.elf", *start, self.source)

    def blamed_lines(self, finding):
        """The lines of the source in the innermost frame of the finding that has any."""
        firmware = re.search(r"^  firmware: pc (\w+)(.*)", finding, re.M)
        addresses = [firmware[1]]
        symbols = subprocess.check_output(["riscv64-unknown-elf-nm", self.elf], text=True)
        for caller, offset in FRAME.findall(firmware[2])[1:]:
            start = re.search(rf"^(\w+) . {re.escape(caller)}$", symbols, re.M)[1]
            addresses.append(hex(int(start, 16) + int(offset, 16) - 1))
        lines = self.source.read_text().splitlines()
        for address in addresses:
            command = ["riscv64-unknown-elf-addr2line", "-i", "-e", self.elf, address]
            places = subprocess.check_output(command, text=True)
            if numbers := re.findall(rf"{self.source.name}:(\d+)", places):
                return [lines[int(number) - 1] for number in numbers]
        return []


def names(pattern):
    return sorted(path.stem for path in FOLDER.glob(pattern))


@pytest.mark.parametrize("name", names("wrong_*.c"))
def test_a_mistake_is_named_first_and_its_instruction_blamed(vnpu, tmp_path, name):
    driver = Driver(name, tmp_path)
    done = vnpu.call("boot", driver.elf, *driver.options, "--fatal", "all")
    assert ([check for check, _ in findings(done)], done.returncode) == ([driver.finding], 1)
    ((_, text),) = findings(done)
    assert any("BUG" in line for line in driver.blamed_lines(text)), text
    assert (f"  core: {driver.core}\n" in text) == (driver.finding != "stack-overflow"), text


@pytest.mark.parametrize("name", names("right_*.c"))
def test_a_correct_driver_raises_nothing(vnpu, tmp_path, name):
    driver = Driver(name, tmp_path)
    cache = ["--data-cache"] * ("cached" in name)
    for platform in ([], [*cache, "--store-buffer", "--garbage", "1", "--jitter", "1"]):
        done = vnpu.call("boot", driver.elf, *driver.options, *platform, "--fatal", "all")
        assert {check for check, _ in findings(done)} == {driver.finding} - {None}, done.stderr
        assert done.returncode == 0, done.stdout + done.stderr


def test_a_finding_has_the_whole_backtrace(vnpu, tmp_path):
    done = vnpu.call("boot", Driver("backtraces", tmp_path).elf)
    traces = [
        " ".join(name.split(".")[0] for name, _ in FRAME.findall(text))
        for _, text in findings(done)
    ]
    assert traces == [
        "misuse tail_inner tail_outer main",
        "misuse task",
        "misuse yield_then_misuse main",
        "misuse handler trap",
        "misuse" + " recurse" * 8,
        "misuse tail_inner main",
    ], done.stderr


def test_a_recovery_test_is_told_of_what_it_provokes(vnpu, tmp_path):
    done = vnpu.call("boot", Driver("right_recovery", tmp_path).elf)
    assert [check for check, _ in findings(done)] == ["device-error", "job-deadlock"]
    assert done.returncode == 0


def test_the_debugger_may_replace_a_result_in_the_cache(vnpu, tmp_path):
    elf = Driver("wrong_result_not_invalidated", tmp_path).elf
    script = "break interrupt dma_done; continue; {} delete; continue; continue"
    for write, expected in [("", 1), ("write memory dst" + " 0" * 1024 + ";", 0)]:
        done = vnpu.call("debug", elf, "--data-cache", "-e", script.format(write))
        assert (done.stdout + done.stderr).count("[missing-invalidate]") == expected


def test_the_debuggers_write_is_no_barrier(vnpu, tmp_path):
    elf = Driver("wrong_no_barrier", tmp_path).elf
    script = "break write dma[0].control; continue; write memory dst 1; delete; continue; continue"
    done = vnpu.call("debug", elf, "--store-buffer", "--waive", "all", "-e", script)
    assert (done.returncode, "breakpoint 1, write" in done.stdout) == (1, True)


def test_each_idle_core_whose_watchdog_bites_is_named(vnpu, tmp_path):
    driver = Driver("right_first_core_of_quad", tmp_path)
    done = vnpu.call("boot", driver.elf, *driver.options)
    assert re.findall(r"^  core: (\d+)", done.stderr, re.M) == ["1", "2", "3"]
    assert vnpu.call("boot", driver.elf, *driver.options, "--fatal=idle-watchdog").returncode == 1


@pytest.mark.parametrize(
    ("name", "platform"),
    [
        ("wrong_no_barrier", "--store-buffer"),
        ("wrong_weak_barrier", "--store-buffer"),
        ("wrong_source_not_cleaned", "--data-cache"),
        ("wrong_result_not_invalidated", "--data-cache"),
        ("wrong_uninitialised_job", "--garbage 1"),
        ("right_driver", "--data-cache"),  # it is right only where memory is coherent
    ],
)
def test_a_mistake_bites_on_an_unkind_platform(vnpu, tmp_path, name, platform):
    command = ["boot", Driver(name, tmp_path).elf, "--waive", "all"]
    assert vnpu.call(*command).returncode == 0
    assert vnpu.call(*command, *platform.split()).returncode == 1


def test_vtcm_is_garbage_after_a_power_cycle(vnpu, tmp_path):
    done = vnpu.call("boot", Driver("wrong_vtcm_after_power_off", tmp_path).elf)
    words = re.findall(r"dst\[\d\]=(\w+)", done.stdout)
    assert (done.returncode, len(words), "0x00000000" in words) == (1, 2, False)


def test_a_unit_that_loses_power_fails_its_job(vnpu, tmp_path):
    done = vnpu.call("boot", Driver("wrong_power_off_matrix_busy", tmp_path).elf)
    assert "status=0x00000002\noutput WRONG" in done.stdout
    assert [check for check, _ in findings(done)] == ["cut-while-busy"]


def test_under_jitter_only_unordered_transfers_overtake(vnpu, tmp_path):
    def statuses(name):
        command = ["boot", Driver(name, tmp_path).elf, "--waive", "all"]
        return {vnpu.call(*command, "--jitter", str(seed)).returncode for seed in range(16)}

    assert statuses("wrong_unordered_chain") == {0, 1}
    assert statuses("right_completion_word") == {0}


@pytest.mark.parametrize("options", [(), ("--iommu",), ("--target", "quad", "--side-by-side", "2")])
def test_the_runtime_on_the_host_passes_on_an_unkind_platform(vnpu, options):
    vnpu.succeed("run", EXAMPLE, "--check", "--fatal", "all", "--jitter", "1", *UNKIND, *options)


@pytest.fixture(scope="module")
def workout_object(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workout")
    return compile_firmware(folder / "workout.o", "-c", FOLDER / "workout.c")


@pytest.fixture
def boot_workout(vnpu, tmp_path, workout_object):
    """`sources` take the place of their members of the library."""

    def boot(sources, *options):
        built = build_folder() / "firmware"
        linking = ["-T", built / "link.ld", built / "libvnpu_rv32.a"]
        elf = compile_firmware(tmp_path / "workout.elf", workout_object, *sources, *linking)
        # The CPU must be quick enough to map buffers and to preempt while a job runs.
        machine = ["--set", "cpu.clock=20GHz", "--load", f"{RELEASE / 'sm8650.vnpu'}@0x83000000"]
        return vnpu.call("boot", elf, *machine, "--fatal", "all", *options)

    return boot


@pytest.mark.parametrize("platform", [(), UNKIND, (*UNKIND, "--jitter", "1")])
def test_the_shipped_driver_passes(boot_workout, platform):
    done = boot_workout([], *platform)
    assert (done.returncode, findings(done)) == (0, []), done.stderr


def site_id(path, found):
    return f"{path.name}:{found.string.count(chr(10), 0, found.start()) + 1}"


def test_every_kind_of_precaution_is_found():
    statements = " ".join(found[0] for _, found in SITES)
    kinds = ("vnpu_barrier(", "vnpu_clean(", "vnpu_invalidate(", "vnpu_invalidate_iommu(", "CBO_")
    assert [kind for kind in kinds if kind not in statements] == []


@pytest.mark.parametrize(("path", "found"), SITES, ids=[site_id(*site) for site in SITES])
def test_deleting_any_precaution_is_caught_with_the_cache_off(boot_workout, tmp_path, path, found):
    mutant = tmp_path / path.name
    mutant.write_text(found.string[: found.start()] + found.string[found.end() :])
    done = boot_workout([mutant])
    causes = ("missing-barrier", "missing-clean", "missing-invalidate", "stale-translation")
    assert [check in causes for check, _ in findings(done)] == [True], done.stderr
