from helpers import ROOT, shell


def test_the_kernel_is_right_without_avx512(tmp_path):
    """Most laptops use narrower vectors than the machine that runs these tests may."""
    narrow = f"export NUMBA_ENABLE_AVX=0 NUMBA_CACHE_DIR={tmp_path}\n"
    lanes = "python -c 'from q2_deepenphy.compute.simd import LANES; print(LANES)'\n"
    output = shell(narrow + lanes + "python -m pytest -q tests/network/test_phynn.py -k fused", ROOT).stdout
    assert output.startswith("16\n") and " passed" in output
