"""Wrong and unusual drivers under the checkers, and vnpu's own with one precaution deleted."""

import re
import subprocess

import pytest

from regression import rv32
from regression.runner import EXAMPLE, ROOT, build_folder

FOLDER = ROOT / "regression/drivers"
RELEASE = ROOT / "regression/released/60b9d2b"
UNKIND = ("--data-cache", "--store-buffer", "--garbage", "1")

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
        heading = dict(re.findall(r"^// (Finding|Options): (.*)", self.source.read_text(), re.M))
        self.finding = heading.get("Finding")
        self.options = heading.get("Options", "").split()
        start = ["-T", FOLDER / "link.ld", FOLDER / "start.S"]
        self.elf = compile_firmware(folder / f"{name}.elf", *start, self.source)

    def blamed_lines(self, finding):
        """The lines of the source at the finding's pc, and at its caller."""
        firmware = re.search(r"^  firmware: pc (\w+)(.*)", finding, re.M)
        addresses = [firmware[1]]
        if caller := re.search(r"called from <(\S+)\+(\w+)>", firmware[2]):
            symbols = subprocess.check_output(["riscv64-unknown-elf-nm", self.elf], text=True)
            start = re.search(rf"^(\w+) . {re.escape(caller[1])}$", symbols, re.M)[1]
            addresses.append(hex(int(start, 16) + int(caller[2], 16) - 1))
        command = ["riscv64-unknown-elf-addr2line", "-i", "-e", self.elf, *addresses]
        places = subprocess.check_output(command, text=True)
        lines = self.source.read_text().splitlines()
        return [lines[int(n) - 1] for n in re.findall(rf"{self.source.name}:(\d+)", places)]


def names(pattern):
    return sorted(path.stem for path in FOLDER.glob(pattern))


def findings(done):
    """Each one's check and text."""
    pattern = r"^((?:warning|fatal) \[([\w-]+)\] .*\n(?:  .*\n)+)"
    return [(check, text) for text, check in re.findall(pattern, done.stderr, re.M)]


@pytest.mark.parametrize("name", names("wrong_*.c"))
def test_a_mistake_is_named_first_and_its_instruction_blamed(vnpu, tmp_path, name):
    driver = Driver(name, tmp_path)
    done = vnpu.call("boot", driver.elf, *driver.options, "--fatal", "all")
    assert ([check for check, _ in findings(done)], done.returncode) == ([driver.finding], 1)
    ((_, text),) = findings(done)
    assert any("BUG" in line for line in driver.blamed_lines(text)), text
    assert ("  core: 0\n" in text) == (driver.finding != "stack-overflow"), text


@pytest.mark.parametrize("name", names("right_*.c"))
def test_a_correct_driver_raises_nothing(vnpu, tmp_path, name):
    driver = Driver(name, tmp_path)
    cache = ["--data-cache"] * ("cached" in name)
    for platform in ([], [*cache, "--store-buffer", "--garbage", "1", "--jitter", "1"]):
        done = vnpu.call("boot", driver.elf, *driver.options, *platform, "--fatal", "all")
        assert {check for check, _ in findings(done)} == {driver.finding} - {None}, done.stderr
        assert done.returncode == 0, done.stdout + done.stderr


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
    assert (done.returncode, "=0x00000000" in done.stdout) == (1, False)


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
