import subprocess
import sys
from functools import partial

import numba

from aspectra.kernels import segments
from tests.fits import quick_fit

CALLER = """
from aspectra.kernels import kernel
from own_kernels.middle import middle

@kernel
def outer():
    return middle()
"""
MIDDLE = CALLER.replace("middle", "last").replace("outer", "middle")
LAST = """
from aspectra.kernels import kernel

@kernel
def last():
    return {}
"""
RUN = "from own_kernels.caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


def test_a_kernel_is_compiled_again_when_only_its_callees_callee_changes(tmp_path):
    folder = tmp_path / "own_kernels"
    folder.mkdir()
    (folder / "caller.py").write_text(CALLER)
    (folder / "middle.py").write_text(MIDDLE)

    def result_and_hits(value):
        (folder / "last.py").write_text(LAST.format(value))
        return subprocess.check_output([sys.executable, "-B", "-c", RUN], cwd=tmp_path, text=True).split()

    assert [result_and_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_what_is_compiled_ahead_is_what_a_fit_runs(monkeypatch):
    def signatures(work):
        seen = {}
        with monkeypatch.context() as patch:
            for name in ("_sweep", "_posteriors"):
                patch.setattr(segments, name, partial(noted, seen, getattr(segments, name)))
            work()
        return seen

    def noted(seen, kernel, *args):
        seen.setdefault(kernel, set()).add(numba.typeof(args))
        return kernel(*args)

    ahead = signatures(segments.compile_kernels)
    assert (len(ahead), ahead) == (2, signatures(lambda: quick_fit("segment")))


def test_cached_kernels_run_without_numbas_compiler(demo_model):
    script = f"""
import sys
from aspectra.pipeline.model import FittedModel
print(FittedModel.load({str(demo_model)!r}).extract(["The waiter was rude."])[0][0].aspect)
print("numba.np.linalg" in sys.modules)"""
    subprocess.check_output([sys.executable, "-c", script])
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["service", "False"]
