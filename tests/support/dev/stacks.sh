#!/usr/bin/env bash
# Part of ./dev: runs a command of it on another stack of libraries. Each stack is kept in .stacks.
# shellcheck disable=SC2034,SC2154 # The parts share their variables.

declare -rA DEBIAN_SUITES=([debian12]=bookworm [debian13]=trixie)
readonly TESTS_ON_DEBIAN_13=(
  measurements pipeline pipeline-{inputs,gpu,arc} pipeline-gpu-{intel,mesa,meteor-lake} lean-pictures
  element-{gpu,slow-gpu,arc} vpl-allocator-{tgl,dg2}
)
readonly NEWEST_PACKAGES=(
  gxx meson ninja pkg-config gstreamer gst-plugins-{base,bad} 'ffmpeg=*=gpl*' dav1d libass zimg ffnvcodec-headers
  libboost-devel fmt cpp-expected tomlplusplus prometheus-cpp libpq libcurl libsqlite openssl gtest gmock zlib expat
)
# These are built against older codecs, and in one environment they would hold FFmpeg back.
readonly NEWEST_PLUGINS=(gst-plugins-{good,ugly} gst-libav)

# conda-forge's GStreamer has no libgstva, and the install tests are of Debian's packages and folders.
stack_options=() stack_test_options=()
if [[ ${TIDEPOOL_STACK:-} == newest ]]; then
  stack_options=(-Dva=disabled -Dvpl=disabled)
  stack_test_options=(--no-suite install)
fi

# make_debian_root STACK: a minimal system, as a container image has it. It trusts the certificates that this one does.
make_debian_root() {
  local system=$root/.stacks/$1 mirror
  [[ ! -f $system/.complete ]] || return 0
  install debootstrap debian-archive-keyring
  # shellcheck disable=SC2016 # The field is apt's.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' | grep -m 1 '/debian/$' || true)
  echo "dev: making a root of $1 in .stacks" >&2
  mkdir -p "$root/.stacks"
  as_root rm -rf --one-file-system "$system"
  as_root debootstrap --variant=minbase "${DEBIAN_SUITES[$1]}" "$system" ${mirror:+"$mirror"} >"$system.log" 2>&1 ||
    { tail "$system.log" >&2 && return 1; }
  [[ ! -d /usr/local/share/ca-certificates ]] || as_root cp -r /usr/local/share/ca-certificates "$system/usr/local/share"
  printf '#!/bin/sh\nexit 101\n' | as_root /usr/bin/install /dev/stdin "$system/usr/sbin/policy-rc.d" # No service starts.
  echo force-unsafe-io | as_root tee "$system/etc/dpkg/dpkg.cfg.d/unsafe-io" >/dev/null
  as_root touch "$system/.complete"
}

# on_debian STACK ARGUMENT...
on_debian() {
  make_debian_root "$1"
  mkdir -p "$root/build" "$root/build-$1"
  as_root env TIDEPOOL_CORPUS="${TIDEPOOL_CORPUS:-}" TIDEPOOL_WERROR="${TIDEPOOL_WERROR:-}" \
    unshare --mount tests/support/dev/enter-root "$1" "$root/dev" "${@:2}"
}

# make_conda_environment NAME PACKAGE...
make_conda_environment() {
  local prefix=$root/.stacks/$1
  [[ ! -f $prefix/.complete ]] || return 0
  command -v micromamba >/dev/null || { echo 'dev: the newest stack needs micromamba' >&2 && return 1; }
  echo "dev: installing conda-forge's packages in .stacks/$1" >&2
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" >&2
  touch "$prefix/.complete"
}

# on_newest ARGUMENT...: the tests' servers and tools are still those of this system.
on_newest() {
  local prefix=$root/.stacks/newest
  make_conda_environment newest "${NEWEST_PACKAGES[@]}"
  make_conda_environment newest-plugins "${NEWEST_PLUGINS[@]}"
  # For its headers. Beside FFmpeg, it could bring a second dav1d into the process, with the same symbols.
  make_conda_environment newest-dav1d dav1d-dev
  unset LD_LIBRARY_PATH GST_PLUGIN_PATH
  # Of two plugins with one name, GStreamer takes the first.
  TIDEPOOL_STACK=newest TIDEPOOL_BUILD_DIR=$root/build-newest PATH=$prefix/bin:$PATH \
    CXX="ccache $prefix/bin/g++" CXX_LD=bfd LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib" CPPFLAGS="-isystem $prefix/include" \
    BOOST_ROOT=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$prefix/share/pkgconfig:$prefix-dav1d/lib/pkgconfig \
    GST_PLUGIN_SYSTEM_PATH=$prefix/lib/gstreamer-1.0:$prefix-plugins/lib/gstreamer-1.0 \
    GST_REGISTRY=$root/build-newest/registry.bin TIDEPOOL_SKIP_MISSING_ELEMENTS=1 ./dev "$@"
}

# on_stacks STACK ARGUMENT...
on_stacks() {
  local stack failed=()
  (($# >= 2)) || { usage >&2 && return 2; }
  case $1 in
    debian12 | debian13) on_debian "$@" ;;
    newest) on_newest "${@:2}" ;;
    all)
      for stack in debian12 debian13 newest; do
        echo "== $stack"
        ./dev on "$stack" "${@:2}" || failed+=("$stack")
      done
      ((${#failed[@]} == 0)) || { echo "dev: FAILED on ${failed[*]}" >&2 && return 1; }
      ;;
    *) echo "dev: the stack must be debian12, debian13, newest or all, not '$1'" >&2 && return 2 ;;
  esac
}
