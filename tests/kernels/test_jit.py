import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import ROOT, start

CPUS = {"haswell": "+avx,+avx2,+fma", "generic": ""}
SOME = "window-7-1 or window-100-5 or pair-300-25 or (glove_matches and 100)"


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.slow
def test_kernels_match_their_twins_when_compiled_for_another_cpu(cpu):
    """W2VCLI_TEST_ALL_CPUS=1 runs every shape, which takes minutes of compiling."""
    if cpu == "haswell" and platform.machine() != "x86_64":
        pytest.skip("AVX2 needs an x86 CPU")
    chosen = "twin" if os.environ.get("W2VCLI_TEST_ALL_CPUS") else SOME
    files = [f"tests/kernels/test_{name}.py" for name in ("prediction", "glove")]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *files],
        cwd=ROOT,
        env=os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": CPUS[cpu]},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_two_first_runs_share_a_cold_cache_that_later_runs_reuse(cli, corpus):
    cache = {"XDG_CACHE_HOME": os.path.abspath("cache"), "NUMBA_CACHE_DIR": ""}
    runs = [start(f"vocab corpus.txt -o {name}.txt", env=os.environ | cache) for name in "ab"]
    assert "compiling" in "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    later = cli("vocab corpus.txt", env=cache)
    assert "compiling" not in later.err
    assert later.out == Path("a.txt").read_text() == Path("b.txt").read_text()
    entries = list(Path("cache/w2vcli").rglob("*.nb?"))
    assert entries
    for entry in entries:
        entry.write_bytes(b"damaged")
    assert cli("vocab corpus.txt", env=cache).out == later.out


def in_python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_an_edit_to_a_file_that_kernels_import_changes_the_cache_folder():
    shutil.copytree(ROOT / "w2vcli", "w2vcli")
    folders = []
    for name in ("version.py", "cli/main.py", "runtime/arrays.py", "kernels/simd.py"):
        with open(f"w2vcli/{name}", "a") as file:
            file.write("# edited\n")
        folders.append(in_python("from w2vcli.kernels import jit; print(jit.cache_folder())", NUMBA_CACHE_DIR="cache"))
    assert folders[0] == folders[1]
    assert len(set(folders)) == 3


def test_numbas_ordinary_cache_takes_over_when_its_private_names_move():
    code = """
from w2vcli.kernels import numba_internals
numba_internals._private = lambda *names: None
import numpy as np
from w2vcli.kernels import random
print(random.alias_table(np.array([1.0, 3.0]))[0] >> 32, sum(random._pair_up.stats.cache_hits.values()))
"""
    assert in_python(code, NUMBA_CACHE_DIR="cache").split() == ["2147483647", "0"]
    assert in_python(code, NUMBA_CACHE_DIR="cache").split() == ["2147483647", "1"]


def test_a_changed_byte_of_cached_machine_code_is_compiled_again():
    code = "from w2vcli.kernels import random; import numpy; random.alias_table(numpy.ones(2))\n"
    code += "print(len(random._pair_up.stats.cache_hits))"
    assert [in_python(code, NUMBA_CACHE_DIR="cache") for _ in range(2)] == ["0\n", "1\n"]
    [entry] = Path("cache").rglob("*.nbc")
    content = bytearray(entry.read_bytes())
    in_machine_code = content.index(b"\x7fELF") + 200 if b"\x7fELF" in content else 300
    content[in_machine_code] ^= 0xFF
    entry.write_bytes(content)
    assert [in_python(code, NUMBA_CACHE_DIR="cache") for _ in range(2)] == ["0\n", "1\n"]


def test_of_several_first_runs_only_one_compiles_a_kernel():
    code = "from w2vcli.kernels import random; import numpy; random.alias_table(numpy.ones(2))\n"
    code += "print(len(random._pair_up.stats.cache_misses))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    runs = [subprocess.Popen([sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    assert sorted(int(run.communicate()[0]) for run in runs) == [0, 1]


def test_a_programs_own_numba_code_compiles_after_a_kernel_without_a_cache_folder():
    """It allocates, has a comprehension, and shares Numba's compiled `max` with the kernel."""
    Path("file").touch()
    code = """
import gc, numba, numpy as np
from w2vcli.kernels import jit
print(jit.cache_folder(), jit.kernel(lambda number: max(number, 3))(5), gc.isenabled())
print(numba.njit(lambda count: np.array([max(number, 1) for number in range(count)]).sum())(4))
"""
    assert in_python(code, NUMBA_CACHE_DIR="file").split() == ["None", "5", "True", "7"]
