# shellcheck shell=bash
# Shared by the scripts of this folder, which run from the root of the repository.
set -euo pipefail

caller_directory=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# With relative paths in its keys, ccache shares objects between the folders under build/.
export CCACHE_BASEDIR=$PWD

cache=${XDG_CACHE_HOME:-$HOME/.cache}/vnpu
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
no_install=()
operands=()

# parse_arguments USAGE ARGUMENT...: fills no_install and, if USAGE has any, operands.
parse_arguments() {
  local usage="usage: $1" argument
  shift
  for argument in "$@"; do
    if [[ $argument == --no-install ]]; then
      no_install=(--no-install)
    elif [[ $argument == -h || $argument == --help ]]; then
      echo "$usage"
      exit 0
    elif [[ $argument != -* && $usage == *...* ]]; then
      operands+=("$argument")
    else
      printf 'unknown argument: %s\n%s\n' "$argument" "$usage" >&2
      exit 2
    fi
  done
}

# require_packages LIST: installs what is missing of requirements/debian-LIST.txt, or names it.
require_packages() {
  local wanted missing=() package sudo=()
  mapfile -t wanted < <(grep -vE '^(#|$)' "scripts/requirements/debian-$1.txt")
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. It needs its equivalents of: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || sudo=(sudo)
  if ((${#no_install[@]} > 0)) || ! command -v "${sudo[0]:-apt-get}" >/dev/null; then
    echo "Missing packages. Install them, as root, with: apt-get install ${missing[*]}" >&2
    return 1
  fi
  echo "Installing with apt-get: ${missing[*]}" >&2
  # One unreachable source fails the update, though the others may have all that is needed.
  "${sudo[@]}" apt-get update -qq >&2 || true
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# cached NAME FUNCTION WHAT: prints the folder NAME of the per-user cache, which checkouts share. If
# it is missing, FUNCTION fills the folder that it is given, and may use work/ in it for scratch.
# Do not call this function inside $(...), where bash would go on after a failure of FUNCTION.
cached() {
  local folder=$cache/$1
  if [[ ! -f $folder/complete ]]; then
    if ((${#no_install[@]} > 0)); then
      echo "Missing: $3" >&2
      exit 1
    fi
    mkdir -p "$(dirname "$folder")"
    exec 9>"$folder.lock"
    flock 9
  fi
  if [[ ! -f $folder/complete ]]; then
    rm -rf "$folder"
    mkdir -p "$folder/work"
    "$2" "$folder" >&2
    rm -rf "$folder/work"
    touch "$folder/complete"
  fi
  exec 9>&-
  echo "$folder"
}

# configure PRESET [OPTION...]: gets what the build needs, and prepares build/PRESET.
configure() {
  local status=0
  require_packages build || status=1
  if ((status == 0 || ${#no_install[@]} > 0)); then
    scripts/python-env build "${no_install[@]}" >/dev/null || status=1
  fi
  ((status == 0)) || exit 1
  VNPU_NO_INSTALL=${no_install[*]} cmake --preset "$@" --log-level=WARNING >/dev/null
}

# without_checkout COMMAND...: with empty folders over the checkout and the per-user cache.
without_checkout() {
  unshare --map-root-user --mount bash -euo pipefail -c \
    'for folder in "$1" "$2"; do mount -t tmpfs none "$folder"; done; shift 2; "$@"' \
    bash "$PWD" "$cache" "$@"
}

# run_example PRESET
run_example() {
  "build/$1/bin/vnpu" run examples/small_cnn.int8.onnx --check
}
