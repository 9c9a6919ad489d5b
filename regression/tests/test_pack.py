"""vnpu pack, through its files and exit statuses."""

import pytest

from regression.packing import Buffer, height, placement_faults, read_buffers

# First fit, longest lifetime first, puts b in the middle and needs 4 bytes.
TABLE = "id,lower,upper,size\na,0,4,1\nb,3,6,1\nc,5,7,2\n"


def pack(vnpu, text, capacity):
    (given := vnpu.folder / "buffers.csv").write_bytes(text.encode())
    placed = vnpu.folder / "placed.csv"
    return vnpu.call("pack", given, "--capacity", capacity, "-o", placed), given, placed


@pytest.mark.parametrize(("capacity", "status"), [("3", 0), ("2", 1)])
def test_the_best_placement_is_written_whether_or_not_it_fits(vnpu, capacity, status):
    done, given, placed = pack(vnpu, TABLE, capacity)
    assert done.returncode == status
    assert placement_faults(read_buffers(given), read_buffers(placed)) == []
    assert height(read_buffers(placed)) == 3


def test_a_spreadsheets_file_gives_the_same_placement(vnpu):
    expected = pack(vnpu, TABLE, "1KiB")[2].read_bytes()
    done, _, placed = pack(vnpu, "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n"), "1KiB")
    assert done.returncode == 0
    assert placed.read_bytes() == expected


@pytest.mark.parametrize(
    ("text", "capacity", "cause"),
    [
        (TABLE + "d,1,2,x\n", "3", "line 5"),
        (TABLE + "Total,8,17,4\n", "9", "line 5: 'Total' holds the sum"),
        (TABLE, "0", "capacity"),
    ],
)
def test_bad_input_writes_nothing(vnpu, text, capacity, cause):
    done, _, placed = pack(vnpu, text, capacity)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not placed.exists()


def test_a_buffer_may_be_called_total(vnpu):
    done, _, placed = pack(vnpu, TABLE + "total,7,9,3\n", "3")
    assert done.returncode == 0
    assert len(read_buffers(placed)) == 4


def test_names_stay_text_and_come_back(vnpu):
    table = "id,lower,upper,size,note\n=1+1,-2,4,1,@x\n\x1b[2J\u202e,3,6,1,\n"
    once = pack(vnpu, table, "3")[2].read_text()
    rows = [line.split(",")[:5] for line in once.splitlines()[1:]]
    assert rows == [["'=1+1", "-2", "4", "1", "'@x"], [r"\x1b[2J\xe2\x80\xae", "3", "6", "1", ""]]
    assert pack(vnpu, once, "3")[2].read_text() == once


def test_a_signed_number_stays_a_number(vnpu):
    placed = pack(vnpu, "id,lower,upper,size,bias\na,0,1,1,-1e-3\n", "1")[2]
    assert placed.read_text().endswith("a,0,1,1,-1e-3,0\n")


def test_the_check_sees_an_overlap():
    buffers = [Buffer("a", 0, 2, 1, 0), Buffer("b", 1, 3, 1, 0)]
    assert placement_faults(buffers, buffers) == ["a overlaps b"]
