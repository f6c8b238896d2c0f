from helpers import ROOT, shell


def test_a_truncated_cache_is_compiled_again(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "from q2_deepenphy.compute.jit import compiled\n@compiled\ndef twice(x): return 2 * x\nprint(twice(21))"
    )
    run = "unset NUMBA_CACHE_DIR; python kernel.py"
    shell(run, tmp_path)
    for suffix in "nbc", "nbi":
        (file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
        file.write_bytes(file.read_bytes()[:40])
        assert shell(run, tmp_path).stdout == "42\n"


def test_a_change_to_a_kernels_part_in_another_file_is_noticed(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "from q2_deepenphy.compute.jit import compiled\nfrom part import factor\n"
        "@compiled\ndef scaled(x): return factor() * x\nprint(scaled(21))"
    )
    for factor in 2, 10:
        (tmp_path / "part.py").write_text(
            f"from q2_deepenphy.compute.jit import inlined\n@inlined\ndef factor(): return {factor}"
        )
        assert shell("python kernel.py", tmp_path).stdout == f"{factor * 21}\n"


def test_the_vector_width_follows_what_numba_compiles_for():
    """So nodes that share a cache agree on it, whatever their own processors have."""
    lanes = "python -c 'from q2_deepenphy.compute.simd import LANES; print(LANES)'"
    assert shell(f"NUMBA_CPU_NAME=generic {lanes}; NUMBA_CPU_FEATURES=+avx512f {lanes}", ROOT).stdout == "16\n32\n"
