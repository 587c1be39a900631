"""A table that `init` has sealed stays out of git."""

import pytest

import prespec
from study import git


@pytest.mark.parametrize("name", ["knee study [final].csv", "!#a.csv"])
def test_adding_everything_leaves_the_table_out(tmp_path, name):
    git(tmp_path, "init", "-q")
    (tmp_path / ".gitignore").write_text("old.txt")
    (tmp_path / "old.txt").touch()
    (tmp_path / name).write_text("treatment,yield\n" + "".join(f"{'ab'[i % 2]},{i}.5\n" for i in range(12)))
    for spec in ("one.yaml", "two.yaml"):
        prespec.init(tmp_path / spec, table=tmp_path / name)
    git(tmp_path, "add", "-A")
    tracked = {file for file in git(tmp_path, "ls-files").splitlines() if "/" not in file}
    assert tracked == {".gitignore", "one.yaml", "two.yaml"}
    assert (tmp_path / ".gitignore").read_text().count("Sealed") == 1
