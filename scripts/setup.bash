# What the other scripts need from the machine. They source this file, and then run at the root of
# the checkout. Each function says what it will install, and installs only what is missing.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(
  ca-certificates ccache cmake doctest-dev g++ libabsl-dev libbenchmark-dev libcli11-dev
  libdlpack-dev libfmt-dev libminizip-dev libxxhash-dev libzstd-dev llvm-19-dev ninja-build
  nlohmann-json3-dev zlib1g-dev
)
python_packages=(python3-dev python3-venv)
# On x86-64, the tests run AArch64 kernels under an emulator.
emulator_packages=()
[[ $(uname -m) != x86_64 ]] || emulator_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

# need_packages PACKAGE...: Debian's.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. It needs its own equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -x installed >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing with apt: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  # One unreachable source among many is no reason to stop.
  "${as_root[@]}" apt-get update -qq || echo "Going on with the package lists as they are."
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

# The wheel's build then finds the library's object files in ccache. Its folder is as deep as the
# presets' folders, so with relative paths both run the same commands.
use_ccache() {
  command -v ccache >/dev/null || return 0
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  use_ccache
  cmake --preset "$preset" --log-level=WARNING
  cmake --build --preset "$preset" ${1:+--target "$@"}
}

pip() { "$1/bin/python" -m pip --disable-pip-version-check "${@:2}"; }

# need_python REQUIREMENT...: in .venv.
need_python() {
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  pip .venv install --quiet --no-index --dry-run "$@" 2>/dev/null && return
  echo "Installing with pip, into .venv: $*"
  pip .venv install --quiet --no-compile "$@"
}

# listed_under KEY...: the requirements under these dotted keys of pyproject.toml, one a line.
listed_under() {
  python3 -c '
import functools, sys, tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)
for key in sys.argv[1:]:
    print(*functools.reduce(dict.__getitem__, key.split("."), project), sep="\n")' "$@"
}

# need_python_from KEY...
need_python_from() {
  local listed requirements
  listed=$(listed_under "$@")
  mapfile -t requirements <<<"$listed"
  need_python "${requirements[@]}"
}

# need_nvrtc BUILD_FOLDER: the library finds NVIDIA's pip package through VIRTUAL_ENV. With no
# network, the tests that need NVRTC skip themselves, unless CI is true.
need_nvrtc() {
  export VIRTUAL_ENV=$PWD/.venv
  # Every build's tests generate the same kernels, so the driver's stand-in compiles them once.
  export IXJIT_STAND_IN_CACHE=$PWD/build/stand-in/built
  mkdir -p "$IXJIT_STAND_IN_CACHE"
  "$1/bin/ixjit" explain 'x.T' 'x=f32[2,3]' --stage ptx --arch sm_90 &>/dev/null && return
  local log=$1/install-nvrtc.log
  need_python 'nvidia-cuda-nvrtc>=13,<14' 2>"$log" && return
  if ! grep -qiE 'connection|timed out|name resolution' "$log"; then
    cat "$log" >&2
    return 1
  fi
  echo "NVRTC is missing and this machine is offline, so the tests that need it cannot run."
}

# dist/ gets a wheel that needs no more from a machine than glibc, libstdc++ and zlib.
build_wheel() {
  need_python_from project.optional-dependencies.wheel
  echo "Building the wheel, for which pip fetches: $(listed_under build-system.requires | xargs -d '\n')"
  rm -rf build-wheel/*.whl dist/ixjit-*.whl
  use_ccache
  pip .venv wheel --quiet --no-deps --wheel-dir build-wheel . \
    --config-settings=build-dir=build-wheel \
    --config-settings=cmake.define.IXJIT_MISSING_NOTICE="${missing_notice:-STATUS}"
  PATH=$PWD/.venv/bin:$PATH auditwheel repair --wheel-dir dist build-wheel/*.whl
}

# The wheel, in the fresh environment .venv-package. Once it has run there alone, it is shown the
# packages of .venv, which are too large to install each time.
install_package() {
  local numpy find_site='import sysconfig; print(sysconfig.get_path("platlib"))'
  build_wheel
  numpy=$(.venv/bin/python -c 'import numpy; print(numpy.__version__)')
  echo "Installing with pip, into .venv-package: the wheel, numpy==$numpy"
  python3 -m venv --clear .venv-package
  pip .venv-package install --quiet dist/ixjit-*.whl "numpy==$numpy"
  .venv-package/bin/ixjit --version
  .venv-package/bin/python -I -c 'import ixjit, numpy; assert ixjit.flip(numpy.arange(3))[0] == 2'
  .venv/bin/python -c "$find_site" >"$(.venv-package/bin/python -c "$find_site")/tools.pth"
}
