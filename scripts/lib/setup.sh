# shellcheck shell=bash
# Sourced by the scripts: installs what is missing, and says what. It writes to standard error only.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
venv=$root/build/venv

say() { echo "$*" >&2; }

# Installs those of the named Debian packages that are missing. Does nothing in a conda environment
# made from environment.yml, or on a system without apt.
need_packages() {
  if [[ -n ${CONDA_PREFIX:-} && -f $CONDA_PREFIX/include/pugixml.hpp ]] || ! command -v apt-get >/dev/null; then
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing with apt: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update >&2 </dev/null || true
  if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null </dev/null; then
    say "Could not install them. Without root, make a conda environment from environment.yml."
    exit 1
  fi
}

# The wheel is compiled from the same files and flags as the optimised build, so a cache serves it.
use_compiler_cache() {
  need_packages ccache
  command -v ccache >/dev/null || return 0
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=${CCACHE_DIR:-$root/build/ccache}
  export CCACHE_SLOPPINESS=locale # Where no locale is set, Python sets one for pip's compilers.
  export CCACHE_BASEDIR=$root/build # The batches of files are named from the build directory.
  export CCACHE_DEPEND=1 # Or each miss would run the preprocessor twice.
  export CXX=${CXX:-c++} # pip would call it g++, which the cache takes for another compiler.
}

# need_requirements VENV FILE
need_requirements() {
  need_packages python3 python3-venv python3-dev
  cmp -s "$2" "$1/requirements.txt" && return
  say "Installing into ${1#"$root"/}: $(sed -n 's/==.*//p' "$2" | xargs)"
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$2" >&2
  cp "$2" "$1/requirements.txt"
}

need_python_tools() { need_requirements "$venv" "$root/tests/requirements.txt"; }

# As a user's `pip install .`, but into build/venv and keeping what it compiles.
install_python_package() {
  need_python_tools
  CCACHE_BASEDIR=$root/build/wheel "$venv/bin/pip" wheel --quiet --disable-pip-version-check --no-build-isolation \
    --config-settings build-dir=build/wheel --wheel-dir "$root/build/dist" "$root" >&2
  install_wheel "$venv"
}

# install_wheel VENV
install_wheel() {
  "$1/bin/pip" install --quiet --disable-pip-version-check --force-reinstall --no-index \
    --find-links "$root/build/dist" gwatt >&2
}

# configure PRESET DIRECTORY [CMAKE OPTION...]
configure() {
  local preset=$1 directory=$2 log
  shift 2
  need_packages g++ cmake ninja-build libcli11-dev libncurses-dev libpugixml-dev libyaml-dev libzstd-dev \
    rapidjson-dev zlib1g-dev
  # Each has several packages that exclude one another, and any of them will do.
  [[ -f /usr/include/boost/beast.hpp ]] || need_packages libboost-dev
  compgen -G '/usr/include/*/curl/curl.h' >/dev/null || need_packages libcurl4-openssl-dev
  [[ -f $root/$directory/build.ninja && $(cat "$root/$directory/options" 2>/dev/null) == "$*" ]] && return
  if ! log=$(cd "$root" && cmake --preset "$preset" "$@" 2>&1); then
    say "$log"
    say "gwatt needs g++ 11 or later, CMake 3.22, Ninja, Boost 1.74, CLI11, libcurl, libyaml, ncursesw, pugixml, RapidJSON,"
    say "zlib and zstd; its tests also need GoogleTest and RapidCheck. Install them, or make a conda environment"
    say "from environment.yml."
    exit 1
  fi
  echo "$*" >"$root/$directory/options"
}

# compile DIRECTORY [TARGET...]: silent when there is nothing to do.
compile() {
  local ninja=(ninja -C "$root/$1" "${@:2}")
  [[ $("${ninja[@]}" -n) == *"no work to do"* ]] || "${ninja[@]}" -j "$(nproc)" >&2
}

# configure_tests PRESET [DIRECTORY]
configure_tests() {
  need_packages chromium fish groff-base jq libgtest-dev librapidcheck-dev lld locales pkg-config pocl-opencl-icd \
    iproute2 munge openssh-client openssh-server openssl procps prometheus prometheus-cpp-dev slurm-wlm strace sudo systemd tmux victoria-metrics zsh zstd
  need_python_tools
  configure "$1" "${2:-build/$1}" -DGWATT_NVML_HEADER="$(find "$venv/" -name nvml.h -print -quit)" \
    -DPython_EXECUTABLE="$venv/bin/python"
}

# clang's analyser follows paths through the files of a batch only under a path with this word in it.
lint_build=build/lint-UnifiedSource

configure_lint() {
  need_packages clang-format-19 clang-tidy-22 shellcheck
  configure_tests lint "$lint_build"
}
