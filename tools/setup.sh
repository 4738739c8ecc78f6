# shellcheck shell=bash
# Installs what tools/demo and tools/check need and is missing, and says so. They source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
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
  command -v javac >/dev/null || packages+=(openjdk-17-jdk-headless)
  need_packages "${packages[@]}"
}

need_test_programs() {
  local packages
  mapfile -t packages < <(packages_for test)
  command -v go >/dev/null || packages+=(golang-go) # For pprof.
  command -v mvn >/dev/null || packages+=(maven)
  need_packages "${packages[@]}"
  mapfile -t packages < <("$root/tests/workloads/run" packages)
  need_packages "${packages[@]}"
}

# Puts a virtual environment with tools/requirements.txt first on PATH.
need_python_tools() {
  local venv=$cache/venv
  if ! cmp -s "$root/tools/requirements.txt" "$venv/requirements.txt"; then
    say "Installing tools/requirements.txt into $venv"
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --requirement "$root/tools/requirements.txt"
    cp "$root/tools/requirements.txt" "$venv/"
  fi
  export PATH=$venv/bin:$PATH
}

# Exports the homes of the JDKs to test as QTRTRACE_JDKS, unless the caller has chosen some.
need_jdks() {
  [[ -z ${QTRTRACE_JDKS:-} ]] || return 0
  local version javac homes=()
  for version in 8 11 17 21 25; do
    javac=$(compgen -G "/usr/lib/jvm/java-$version-openjdk-*/bin/javac" | head -n 1) ||
      javac=$cache/jdk$version/bin/javac
    if [[ ! -x $javac ]] && command -v micromamba >/dev/null; then
      say "Installing JDK $version from conda-forge into $cache/jdk$version"
      micromamba create --quiet --yes --prefix "$cache/jdk$version" --override-channels \
        --channel conda-forge "openjdk=$version" >&2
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
