# shellcheck shell=bash disable=SC2034  # The lists are for ./dev, which sources this file.
# What Stepwell needs from the system, by Debian's names, and how ./dev installs it.

llvm=22
llvm_sources="LLVM's own packages are at https://apt.llvm.org (Debian, Ubuntu) and
https://github.com/llvm/llvm-project/releases (other systems). Add or install version $llvm, then try again."

compiler_packages=(cmake ninja-build ccache "clang-$llvm" "lld-$llvm" "llvm-$llvm-dev"
  "libclang-$llvm-dev" "libclang-cpp$llvm-dev" "libmlir-$llvm-dev" "mlir-$llvm-tools" libisl-dev libgmp-dev libfmt-dev
  libmimalloc-dev libcli11-dev nlohmann-json3-dev libpng-dev libjpeg-dev libxxhash-dev)
window_packages=(qt6-base-dev qt6-svg-dev qt6-qpa-plugins libqscintilla2-qt6-dev libgl-dev libgraphviz-dev python3
  fonts-inter fonts-jetbrains-mono fonts-dejavu-core)
test_packages=(libgtest-dev libgmock-dev libboost-context-dev zlib1g-dev python3-numpy gcc "libclang-rt-$llvm-dev"
  openssh-client libnss-wrapper libwrap0 python3-halide chromium)
packaging_packages=(dpkg-dev file)
lint_packages=("clang-format-$llvm" "clang-tidy-$llvm" shellcheck python3-venv)
bench_packages=(oclgrind)

say() {
  echo "dev: $*" >&2
}

# Says what is missing, then each further argument on its own line, and exits as `stepwell` does for a missing tool.
fail() {
  say "$1"
  shift
  printf '%s\n' "$@" >&2
  exit 3
}

require_programs() {
  local program
  for program in "$@"; do
    command -v "$program" >/dev/null ||
      fail "$program was not found." "Stepwell builds with CMake, Ninja and LLVM $llvm." "$llvm_sources"
  done
}

# The Python that sees apt's modules, which one from pyenv or conda earlier on the path would not.
system_python() {
  if [[ -x /usr/bin/python3 ]]; then echo /usr/bin/python3; else echo python3; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

is_available() {
  [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) == *"Candidate: "[0-9]* ]]
}

install_packages() {
  local package missing=() unavailable=() as_root=()
  if ! command -v apt-get >/dev/null; then
    say "this system has no apt, so nothing is installed for you. Stepwell needs its equivalents of:"
    echo "  $*" >&2
    return
  fi

  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  [[ ${#missing[@]} -gt 0 ]] || return 0

  if [[ $(id -u) != 0 ]]; then
    command -v sudo >/dev/null || fail "some packages are missing, and there is no sudo. As root, run:" \
      "  apt-get update && apt-get install --no-install-recommends ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"

  # One unreachable third-party source fails the update, though the packages needed here may still be had.
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; going on with the package lists as they are."
  for package in "${missing[@]}"; do is_available "$package" || unavailable+=("$package"); done
  if [[ ${unavailable[*]} == *-$llvm* ]]; then
    fail "apt has no LLVM $llvm here; it lacks: ${unavailable[*]}" \
      "Debian 12 has it in bookworm-security." "$llvm_sources"
  elif [[ ${#unavailable[@]} -gt 0 ]]; then
    fail "apt cannot find: ${unavailable[*]}" "These are Debian 12's names. On Ubuntu, enable the universe component."
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "${missing[@]}" >&2 ||
    fail "apt-get could not install: ${missing[*]}" "Its own message is above."
}

# install_with_pip FOLDER REQUIREMENTS: fills a virtual environment, unless it already has these requirements.
install_with_pip() {
  cmp -s "$2" "$1/requirements.txt" && return
  say "installing with pip, into $1: $(grep -v '^#' "$2" | paste -sd ' ')"
  "$(system_python)" -m venv --clear "$1" &&
    "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2" >&2 &&
    cp "$2" "$1/requirements.txt"
}
