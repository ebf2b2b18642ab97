"""Windows and Arm, as far as they can be simulated here."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from w2vcli.formats.scratch import Scratch
from w2vcli.runtime import system

# What a Python on Windows lacks, and its refusal to replace a file that is open or mapped.
LIKE_WINDOWS = """
import mmap, os, signal, sys
import numba, psutil, xopen, concurrent.futures.thread  # which choose their own ways by the real system
for module, names in [
    (os, "preadv pwrite pread sched_getaffinity sysconf fork fchmod"),
    (mmap, "MAP_PRIVATE MAP_ANONYMOUS MAP_SHARED MADV_HUGEPAGE PROT_READ"),
    (signal, "SIGHUP SIGPIPE SIGKILL"),
]:
    for name in names.split():
        delattr(module, name)
sys.modules.update(resource=None, fcntl=None, readline=None, termios=None)

def replace(source, target, real=os.replace):
    held = [file.path for file in psutil.Process().open_files()] + [own.path for own in psutil.Process().memory_maps()]
    if {os.path.realpath(source), os.path.realpath(target)} & set(held):
        raise PermissionError(13, "Access is denied")
    real(source, target)
os.replace = replace
"""


def python(code, *arguments, **options):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="the simulation reads Linux's list of open files")
def test_everything_works_without_the_posix_only_names(cli, corpus):
    line = "train --model glove corpus.txt --dim 16 --epochs 2 --threads 2"
    command = LIKE_WINDOWS + "from w2vcli.cli.start import main; main()"
    cli(f"{line} -o posix.w2v")
    python(command, *line.split(), "-o", "m.w2v", "--checkpoint", "c")
    python(command, *line.split(), "-o", "m.w2v", "--checkpoint", "c", "--resume", "--checkpoint-every", "0")
    assert Path("m.w2v").read_bytes() == Path("posix.w2v").read_bytes()
    python(LIKE_WINDOWS + "import w2vcli; model = w2vcli.load('m.w2v'); model.save('m.w2v'); model.nearest('a1')")
    cli("index m.w2v corpus.txt -o c.w2v")
    python(command, "index", "c.w2v", "corpus.txt", "-o", "c.w2v")
    ours, theirs = os.openpty()
    os.write(ours, b"a1\nquit\n")
    assert "a1\t1\ta" in python(command, "query", "shell", "m.w2v", stdin=theirs)
    os.close(ours), os.close(theirs)


FOR_ARM = """
import gc, re, sys
import numba, w2vcli
from llvmlite import binding
binding.initialize_all_targets(), binding.initialize_all_asmprinters()
arm = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(features="+neon")
for model in ("sgns", "cbow", "glove", "docmodel"):
    w2vcli.train("corpus.txt", model, dim=16, epochs=1, threads=1)
w2vcli.train("corpus.txt", "cbow", dim=16, epochs=1, threads=1, loss="hs")
for kernel in gc.get_objects():
    if issubclass(type(kernel), numba.core.dispatcher.Dispatcher) and kernel.targetoptions.get("nogil"):
        for code in kernel.inspect_llvm().values():
            portable = re.sub(r'(?m)^target (triple|datalayout).*|"target-(cpu|features)"="[^"]*"', "", code)
            module = binding.parse_assembly(portable)
            module.triple = arm.triple
            print(kernel.py_func.__qualname__, "fmla" in arm.emit_assembly(module))
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="on Arm the whole suite does this")
@pytest.mark.slow
def test_the_kernels_compile_for_64_bit_arm(corpus):
    """As for a CPU with none of x86's own instructions, and then through LLVM's back end for Arm."""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": "cold"}
    vectorised = [line.split()[0] for line in python(FOR_ARM, env=environment).splitlines() if line.endswith("True")]
    for name in ("skipgram_sgd", "context_sgd", "learn_cells", "softmax_panels"):
        assert any(kernel.startswith(name) for kernel in vectorised), name


def test_no_read_or_write_is_larger_than_the_system_takes(monkeypatch):
    limit = 64
    sizes = []

    def preadv(descriptor, buffers, place, real=os.preadv):
        sizes.append(len(buffers[0]))
        return real(descriptor, buffers, place)

    def pwrite(descriptor, data, place, real=os.pwrite):
        sizes.append(len(data))
        return real(descriptor, data, place)

    assert system.MOST_BYTES_A_CALL < 2**31
    monkeypatch.setattr(system, "MOST_BYTES_A_CALL", limit)
    monkeypatch.setattr(os, "preadv", preadv)
    monkeypatch.setattr(os, "pwrite", pwrite)
    scratch = Scratch(os.curdir, np.int64)
    scratch.append(np.arange(100))
    assert scratch.read(0, 100).tolist() == list(range(100))
    assert max(sizes) == limit


def test_a_folder_that_windows_refuses_is_tried_once(monkeypatch):
    tried = []

    def refuse(path, flags):
        tried.append(path)
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as windows:
        windows.setattr(os, "O_TEMPORARY", 0, raising=False)
        windows.setattr(os, "open", refuse)
        assert not system.may_write_in(os.curdir)
    assert len(tried) == 1
