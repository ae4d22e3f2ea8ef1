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


def test_classes_in_two_folders_each_import_their_own_neighbour(tmp_path):
    from sweep.study import load_class

    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "layers.py").write_text(f"NAME = {name!r}")
        (tmp_path / name / "net.py").write_text("import layers\nclass Net: name = layers.NAME")
    names = [load_class(f"{tmp_path}/{name}/net.py:Net").name for name in ("one", "two")]
    assert names == ["one", "two"]
