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

need_python_tools() {
  need_packages python3 python3-venv
  local wanted=$root/tests/requirements.txt
  cmp -s "$wanted" "$venv/requirements.txt" && return
  say "Installing into build/venv: $(sed -n 's/==.*//p' "$wanted" | xargs)"
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$wanted" >&2
  cp "$wanted" "$venv/requirements.txt"
}

# configure PRESET DIRECTORY [CMAKE OPTION...]
configure() {
  local preset=$1 directory=$2 log
  shift 2
  need_packages g++ cmake ninja-build libcli11-dev libpugixml-dev zlib1g-dev
  [[ -f $root/$directory/build.ninja ]] && return
  if ! log=$(cd "$root" && cmake --preset "$preset" "$@" 2>&1); then
    say "$log"
    say "gwatt needs g++ 11 or later, CMake 3.22, Ninja, CLI11, pugixml and zlib; its tests also need"
    say "GoogleTest and RapidCheck. Install them, or make a conda environment from environment.yml."
    exit 1
  fi
}

# compile DIRECTORY: silent when there is nothing to do.
compile() {
  [[ $(ninja -C "$root/$1" -n) == *"no work to do"* ]] || ninja -C "$root/$1" -j "$(nproc)" >&2
}

configure_tests() {
  need_packages libgtest-dev librapidcheck-dev strace
  need_python_tools
  configure sanitize build/sanitize -DGWATT_NVML_HEADER="$(find "$venv" -name nvml.h -print -quit)"
}
