import shutil

import pytest
from outside import ROOT, sh


@pytest.fixture(scope="module")
def area(tmp_path_factory):
    """A folder whose `perfscope` is a git repository of the work tree as it stands."""
    folder = tmp_path_factory.mktemp("area")
    copy = folder / "perfscope"
    for name in sh("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    sh("git", "init", "-q", "-b", "main", cwd=copy)
    sh("git", "add", ".", cwd=copy)
    sh("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "copy",
       cwd=copy)
    (folder / "user").mkdir()
    for name in ["tests/consumers/app.cc", "tests/consumers/cmake/CMakeLists.txt",
                 "samples/checksum.c", "samples/indexer.cc", "samples/sort_benchmark.cc"]:
        shutil.copy(ROOT / name, folder / "user")
    return folder
