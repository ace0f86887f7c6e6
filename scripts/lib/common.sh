# shellcheck shell=bash
# What the scripts share: the project's root, installing packages, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# install_packages GROUP...: installs whatever packages.txt lists for these groups and is missing.
install_packages() {
  local group package command installed missing=() as_root=()
  installed=$(dpkg-query -W -f '${db:Status-Abbrev}${Package}\n')
  while read -r group package command; do
    [[ -n $package && " $* " == *" $group "* ]] || continue
    [[ -n $command ]] && command -v "$command" >/dev/null && continue
    grep -qxF "ii $package" <<<"$installed" || missing+=("$package")
  done <"$root/scripts/lib/packages.txt"
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq </dev/null >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

# configure FOLDER [CMAKE_OPTION...]: keeps the generator of a folder that plain CMake made.
configure() {
  local folder=$root/$1
  shift
  CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$folder" --log-level=WARNING "$@" >/dev/null
}

# A folder that is already configured keeps its choice of tests.
configure_for_use() {
  [[ -e $root/build/build.ninja || -e $root/build/Makefile ]] || configure build -DBUILD_TESTING=OFF
}

# build FOLDER [TARGET...]
build() {
  local folder=$root/$1
  shift
  cmake --build "$folder" --parallel "$(nproc)" --target "${@:-all}" </dev/null >&2
}

configure_sanitized() {
  configure build-sanitize -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-g1 \
    -DUNSPOOL_SANITIZE=address,undefined
}
