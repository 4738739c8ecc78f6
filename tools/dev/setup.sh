# shellcheck shell=bash
# Installs what tools/demo, check and bench need and is missing, and says so. They source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/qtrtrace

say() { printf '== %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "$(basename "$0")" "$*" >&2
  exit 1
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "No apt-get here; assuming that the equivalents of these are installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with apt-get: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

# Prints the packages in one section of tools/packages.txt.
packages_for() {
  awk -v section="[$1]" '/^\[/ { inside = $1 == section; next } inside { sub(/#.*/, ""); print }' \
    "$root/tools/packages.txt" | xargs -n 1
}

need_build_tools() {
  local packages
  mapfile -t packages < <(packages_for build)
  # The agent's Java class needs JDK 11 or later to compile.
  [[ $(javac -version 2>&1) =~ javac\ [1-9][0-9] ]] || packages+=(openjdk-17-jdk-headless)
  need_packages "${packages[@]}"
}

# Installs the programs of the workload suite in the given folder.
need_suite() {
  local listed packages
  listed=$("$root/tests/workloads/run" --suite "$1" packages)
  mapfile -t packages <<<"$listed"
  need_packages "${packages[@]}"
}

need_maven() { command -v mvn >/dev/null || need_packages maven; }

need_test_programs() {
  local packages
  mapfile -t packages < <(packages_for test)
  command -v go >/dev/null || packages+=(golang-go) # For pprof.
  need_packages "${packages[@]}"
  need_maven
  need_suite "$root/tests/workloads"
  need_suite "$root/tests/programs"
}

# Puts a virtual environment with tools/dev/requirements.txt first on PATH.
need_python_tools() {
  local venv=$cache/venv
  if ! cmp -s "$root/tools/dev/requirements.txt" "$venv/requirements.txt"; then
    need_packages python3-dev python3-venv
    say "Installing tools/dev/requirements.txt into $venv"
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --requirement "$root/tools/dev/requirements.txt"
    cp "$root/tools/dev/requirements.txt" "$venv/"
  fi
  export PATH=$venv/bin:$PATH
}

install_from_conda_forge() {
  say "Installing from conda-forge into $1: ${*:2}"
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
}

# Exports, as QTRTRACE_CONDA_FORGE, a prefix with current versions of the compiler and libraries.
need_current_libraries() {
  command -v micromamba >/dev/null || return 0
  export QTRTRACE_CONDA_FORGE=$cache/conda-forge
  local packages
  mapfile -t packages < <(packages_for conda-forge)
  [[ -d $QTRTRACE_CONDA_FORGE/conda-meta ]] ||
    install_from_conda_forge "$QTRTRACE_CONDA_FORGE" "${packages[@]}"
}

# Exports the homes of the JDKs to test as QTRTRACE_JDKS, unless the caller has chosen some.
need_jdks() {
  [[ -z ${QTRTRACE_JDKS:-} ]] || return 0
  local version javac homes=()
  for version in 8 11 17 21 25; do
    javac=$(compgen -G "/usr/lib/jvm/java-$version-openjdk-*/bin/javac" | head -n 1) ||
      javac=$cache/jdk$version/bin/javac
    if [[ ! -x $javac ]] && command -v micromamba >/dev/null; then
      install_from_conda_forge "$cache/jdk$version" "openjdk=$version"
    fi
    if [[ -x $javac ]]; then
      homes+=("$(dirname "$(dirname "$(readlink -f "$javac")")")")
    elif [[ -n ${CI:-} ]]; then
      fail "CI tests JDK $version too; install micromamba, which fetches it"
    else
      say "Not testing JDK $version: install micromamba, which fetches it"
    fi
  done
  QTRTRACE_JDKS=$(IFS=: && echo "${homes[*]}")
  export QTRTRACE_JDKS
}

# Configures build/ with the given CMake options. One that exists keeps its own settings.
configure() {
  local preset=(--preset unity)
  [[ ! -f $root/build/build.ninja ]] || preset=(-B "$root/build")
  cmake -S "$root" "${preset[@]}" --log-level=WARNING "$@" >/dev/null
}

configure_python() {
  configure -DQTRTRACE_BUILD_PYTHON=ON -DPython_EXECUTABLE="$cache/venv/bin/python"
}

# Builds the given targets, in a build without tests unless there is one already.
build_targets() {
  [[ -f $root/build/build.ninja ]] || configure -DQTRTRACE_BUILD_TESTS=OFF
  say "Building $*"
  cmake --build "$root/build" --parallel "$(nproc)" --target "$@" >&2
}

need_programs() {
  need_build_tools
  build_targets qtr_agent qtr-record qtr-replay
}

need_python_package() {
  need_python_tools
  configure_python
  build_targets qtrtrace_python
}
