#!/usr/bin/env bash
# Part of ./dev: what a checkout needs from Debian and conda-forge.
# shellcheck disable=SC2034,SC2154 # The parts share their variables.

# Of names that `|` separates, the first that the release has is taken. The first is that of Debian 13 and Ubuntu 24.04.
# Without dpkg-dev, meson would not choose Debian's folder for libraries, which the package needs.
readonly BUILD_PACKAGES=(
  ca-certificates ccache dpkg-dev g++ meson mold ninja-build pkg-config
  gstreamer1.0-{libav,plugins-bad,plugins-base,plugins-good,plugins-ugly,tools}
  libgstreamer{,-plugins-bad,-plugins-base}1.0-dev libdrm-dev libffmpeg-nvenc-dev libva-dev libvpl-dev
  libav{filter,format}-dev libsw{resample,scale}-dev
  'libboost-json-dev|libboost-json1.81-dev' 'libboost-url-dev|libboost-url1.81-dev'
  libexpected-dev libfmt-dev libsqlite3-dev
  libass-dev libdav1d-dev libzimg-dev libtomlplusplus-dev libgmock-dev libgtest-dev curl jq
  libcurl4-openssl-dev libpq-dev libssl-dev prometheus-cpp-dev
)
readonly INTEL_PACKAGES=(intel-media-va-driver libigfxcmrt7 libmfx-gen1.2)
readonly INTEL_TEST_PACKAGES=('libvpl-tools|onevpl-tools')
readonly DEB_PACKAGES=(debhelper)
readonly TEST_PACKAGES=("${DEB_PACKAGES[@]}" ffmpeg fontconfig fonts-dejavu-core git iproute2 python3-jsonschema python3-yaml strace time)
readonly LINT_PACKAGES=(clang-22 clang-format-19 clang-tidy-22 flake8 git shellcheck)
readonly SANITIZE_PACKAGES=(clang-22 libclang-rt-22-dev llvm-22)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# installed NAME...: whether any of them is.
installed() {
  [[ $'\n'$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null) == *$'\ninstalled'* ]]
}

# first_available 'NAME|NAME...': prints the first that apt can install, or else the last.
first_available() {
  local name
  for name in ${1//|/ }; do
    [[ $1 != *'|'* || $(LC_ALL=C apt-cache policy "$name") != *'Candidate: '[0-9]* ]] || break
  done
  echo "$name"
}

install() {
  local package names missing=() apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3)
  if ! command -v apt-get >/dev/null; then
    echo "dev: this system has no apt, so provide the equivalents of these yourself: $*" >&2
    return
  fi
  for package; do
    IFS='|' read -ra names <<<"$package"
    installed "${names[@]}" "$package-non-free" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  "${apt[@]}" update >&2
  mapfile -t missing < <(for package in "${missing[@]}"; do first_available "$package"; done)
  echo "dev: installing ${missing[*]}" >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# install_if_available NAME: for a package without which some tests are skipped.
install_if_available() {
  installed "$1" || install "$1" || echo "dev: $1 cannot be installed, so the tests that need it will be skipped" >&2
}

# The tests start an nginx of their own. Debian would also run one on port 80, now and at every boot.
install_nginx() {
  ! command -v nginx >/dev/null && [[ ! -x /usr/sbin/nginx ]] || return 0
  install nginx-common
  if installed nginx-common; then
    as_root /usr/sbin/update-rc.d nginx disable >&2
  fi
  install nginx-light
}

# The tests start a PostgreSQL of their own. Debian would also make a cluster, and run it now and at every boot.
install_postgresql() {
  local setting=/etc/postgresql-common/createcluster.d/tidepool-dev.conf
  ! compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || return 0
  if ! installed postgresql-common; then
    install postgresql-common
    installed postgresql-common || return 0
    as_root /usr/sbin/update-rc.d postgresql disable >&2
  fi
  (
    trap 'as_root rm -f "$setting"' EXIT
    as_root mkdir -p "${setting%/*}"
    echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null
    install postgresql
  )
}

# Debian has no S3 server. The tests that need one report a skip without it.
install_s3_servers() {
  local tools=$root/.tools
  [[ ! -x $tools/bin/rclone || ! -x $tools/bin/weed ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "dev: there is no micromamba to install rclone and seaweedfs with, so the S3 tests will be skipped" >&2
    return
  fi
  echo "dev: installing rclone and seaweedfs in .tools" >&2
  rm -rf "$tools"
  micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge rclone seaweedfs >&2 ||
    echo "dev: FAILED to install rclone and seaweedfs, so the S3 tests will be skipped" >&2
}

# Other builds of Node.js bring their own, and conflict with Debian's.
install_npm() {
  command -v npm >/dev/null || install npm
}

install_test_servers() {
  install_if_available chromium-headless-shell # Ubuntu has Chromium only as a snap.
  install_nginx
  install_postgresql
  install_s3_servers
  install_npm
}
