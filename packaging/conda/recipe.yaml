# rattler-build build --recipe packaging/conda -c conda-forge
# CUDAICA_CUDA_ARCH=90 builds for one kind of GPU, which is quicker.
package:
  name: cudaica
  version: 0.3.0

source:
  path: ../..

build:
  script:
    env:
      CUDAICA_CUDA_ARCH: ${{ env.get("CUDAICA_CUDA_ARCH", default="all-major") }}
    content: |
      unset PYTHON  # conda names one that is not installed
      autoreconf --install
      ./configure --prefix="$PREFIX" --with-matio --with-cuda="$BUILD_PREFIX" \
        --with-cuda-arch="$CUDAICA_CUDA_ARCH" --with-cuda-host-compiler="$CXX" LAPACKE_LIBS=-lopenblas
      make -j "$CPU_COUNT"
      env -u PIP_NO_INDEX scripts/label-model .  # it checks what it fetches
      make install

requirements:
  build:
    - gcc_linux-64 14.*
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - autoconf
    - automake
    - make
    - pkg-config
    # To fetch and convert ICLabel's weights.
    - python
    - pip
    - onnx
    # The last release that compiles for cards before 7.5.
    - cuda-version 12.9.*
    - cuda-nvcc-impl
    - cuda-cudart-dev
    - libcublas-dev
    - libcurand-dev
  host:
    - openblas >=0.3.34 pthreads*
    - libmatio >=1.5.30
    - hdf5 * nompi*
    - jansson
    - zlib
  run:
    - libopenblas >=0.3.34 pthreads*
  # Few jobs need cuBLAS, which is large. Those who do install libcublas beside this.
  run_constraints:
    - libcublas 12.*

tests:
  - script:
      - cudaica doctor -d cpu

about:
  summary: ICA of EEG and MEG on NVIDIA GPUs or the CPU
