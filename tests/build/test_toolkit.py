"""Finding the CUDA toolkit, and refusing one that cannot build cudaica."""

import shutil

import pytest
from harness import run, write_program

ONE_ARCH = "--with-cuda-arch=75"


def announcing(directory, release):
    """A prefix whose nvcc only tells its release. configure names it as it refuses it."""
    write_program(directory / "bin/nvcc", f"echo 'Cuda compilation tools, release {release}, V0'")
    return directory


def loaded_cublas(build):
    build.make()
    return run(build.directory / "cudaica", cwd="/").stdout.split("cublas ", 1)[1].strip()


@pytest.mark.parametrize("first", range(5))
def test_search_order(configure, no_toolkit, tmp_path, first):
    places = ["option", "CUDA_HOME", "CUDA_PATH", "PATH", "CUDA_PREFIXES"][first:]
    prefixes = {place: announcing(tmp_path / place, "11.8") for place in places}
    options = [f"--with-cuda={prefixes.pop('option')}"] if "option" in prefixes else []
    if "PATH" in prefixes:
        prefixes["PATH"] = f"{prefixes['PATH']}/bin:{no_toolkit['PATH']}"
    prefixes["CUDA_PREFIXES"] = f"{tmp_path}/absent:{prefixes['CUDA_PREFIXES']}"

    error = configure(*options, env=no_toolkit | prefixes).error
    assert f"{tmp_path / places[0]}/bin/nvcc is CUDA 11.8, and cudaica needs CUDA 12" in error


def test_usual_prefix(configure, no_toolkit):
    if not shutil.which("/usr/local/cuda/bin/nvcc"):
        pytest.skip("no toolkit in /usr/local/cuda")
    assert configure(env={"PATH": no_toolkit["PATH"]}).define("HAVE_CUDA") == "1"


@pytest.mark.parametrize("which", ["toolkit", "cuda12"])
def test_program_loads_its_own_toolkits_cublas(configure, which, request):
    toolkit = request.getfixturevalue(which)
    build = configure(f"--with-cuda={toolkit.prefix}", ONE_ARCH)
    libraries = toolkit.directory_of("libcudart_static.a")
    assert loaded_cublas(build) == f"{libraries}/libcublas.so.{toolkit.major}"

    dynamic = run("readelf", "--dynamic", build.directory / "cudaica").stdout
    assert f"runpath: [{libraries}]" in dynamic
    assert "libcu" not in dynamic
    assert "libstdc++" not in dynamic


def test_debian_layout(configure, toolkit, tmp_path):
    multiarch = run("gcc", "-print-multiarch").stdout.strip()
    debian = toolkit.imitate(tmp_path / "usr", lib=f"lib/{multiarch}")
    build = configure(f"--with-cuda={debian.prefix}", ONE_ARCH)
    assert loaded_cublas(build).startswith(f"{debian.prefix}/lib/{multiarch}/")


def test_link_to_nvcc_leads_to_its_toolkit(configure, toolkit, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/nvcc").symlink_to(toolkit.nvcc)
    assert configure(f"--with-cuda={tmp_path}", ONE_ARCH).variable("NVCC") == str(toolkit.nvcc)


def test_no_toolkit_builds_for_the_cpu_and_says_so(configure, no_toolkit, tmp_path):
    build = configure(env=no_toolkit | {"CUDA_HOME": tmp_path})
    assert build.define("HAVE_CUDA") is None
    assert "this build runs on the CPU only" in build.summary
    assert f"names {tmp_path}, which has no bin/nvcc" in build.output


@pytest.mark.parametrize("option", ["--with-cuda", ONE_ARCH, "--with-cuda-host-compiler=g++"])
def test_asking_for_absent_cuda_is_an_error(configure, no_toolkit, option):
    assert "CUDA was asked for, but no nvcc" in configure(option, env=no_toolkit).error


def test_wrong_directory_is_not_replaced_by_another_toolkit(configure, toolkit, tmp_path):
    assert f"{tmp_path}/bin/nvcc does not exist" in configure(f"--with-cuda={tmp_path}").error


def test_without_cuda_ignores_a_toolkit(configure, tmp_path):
    build = configure("--without-cuda", env={"CUDA_HOME": announcing(tmp_path / "cuda", "11.8")})
    assert build.define("HAVE_CUDA") is None
    assert "no (--without-cuda)" in build.summary


def test_without_cuda_contradicts_an_architecture(configure):
    assert "contradicts" in configure("--without-cuda", ONE_ARCH).error


def test_toolkit_path_with_a_space_is_refused_by_name(configure, tmp_path):
    prefix = announcing(tmp_path / "my cuda", "13.0")
    assert f"cannot use the CUDA toolkit at '{prefix}/" in configure(f"--with-cuda={prefix}").error


@pytest.mark.parametrize(
    ("file", "package"),
    [
        ("libcudart_static.a", "cuda-cudart-dev"),
        ("cublas_v2.h", "libcublas-dev"),
        ("libcublas.so.{major}", "libcublas"),
        ("curand_kernel.h", "libcurand-dev"),
    ],
)
def test_incomplete_toolkit_names_what_it_lacks(configure, toolkit, tmp_path, file, package):
    file = file.format(major=toolkit.major)
    partial = toolkit.imitate(tmp_path / "cuda", without=file)
    error = configure(env={"CUDA_HOME": partial.prefix}).error
    assert f"lacks {file}." in error
    assert f"(the package {package})" in error


def test_cublas_header_of_another_release_is_refused(configure, toolkit, tmp_path):
    mixed = toolkit.imitate(tmp_path / "cuda", without="cublas_v2.h")
    (mixed.prefix / "include/cublas_v2.h").write_text("#define CUBLAS_VER_MAJOR 11\n")
    error = configure(f"--with-cuda={mixed.prefix}", ONE_ARCH).error
    assert "cublas_v2.h is from another major release" in error


def test_rejected_host_compiler_is_named_and_can_be_replaced(configure, toolkit, tmp_path):
    future = write_program(
        tmp_path / "future/g++",
        """[ "$1" != --version ] || exec echo 'g++ 99.1'
        exec g++ -U__GNUC__ -D__GNUC__=99 "$@" """,
    )
    error = configure(ONE_ARCH, env={"NVCC_CCBIN": future}).error
    assert f"host compiler {future}: g++ 99.1" in error
    assert "unsupported GNU version" in error
    assert "--with-cuda-host-compiler=" in error

    build = configure(ONE_ARCH, "--with-cuda-host-compiler=g++", env={"NVCC_CCBIN": future})
    assert "CUDA host compiler  g++: " in build.summary
    assert "-ccbin 'g++'" in build.make("V=1", env={"NVCC_CCBIN": future})
