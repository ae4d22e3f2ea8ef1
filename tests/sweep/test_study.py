import pytest

from sweep.study import InputError, checksum


def test_a_checksum_is_the_file_s_sha256_and_follows_an_edit(tmp_path):
    file = tmp_path / "data"
    file.write_bytes(b"")
    assert checksum(file).startswith("e3b0c44298fc1c14")
    file.write_bytes(b"abc")
    assert checksum(str(file)).startswith("ba7816bf8f01cfea")  # the example of FIPS 180


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="absent: No such file"):
        checksum(tmp_path / "absent")
