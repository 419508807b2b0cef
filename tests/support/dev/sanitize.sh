#!/usr/bin/env bash
# Part of ./dev: the builds with sanitizers, and the fuzzers.
# shellcheck disable=SC2154 # The parts share their variables.

sanitized_suite=sanitize

# build_sanitized DIRECTORY OPTION...: only what their tests need, with line numbers but no other debug information.
build_sanitized() {
  local directory=$1 targets
  # clang takes half the time.
  CXX='ccache clang++-22' configure "$@" -Db_lundef=false -Doptimization=0 -Ddebug=false -Dcpp_args=-g1 -Db_ndebug=false
  ninja -C "$directory" build.ninja
  mapfile -t targets < <(meson introspect "$directory" --tests |
    jq -r --arg suite "tidepool:$sanitized_suite" '.[] | select(.suite | index($suite)) | .cmd[0]' |
    xargs realpath -m --relative-to "$directory")
  ninja -C "$directory" cuda-fake "${targets[@]}"
}

build_both_sanitized() {
  install "${SANITIZE_PACKAGES[@]}"
  build_sanitized "$root/build-address" -Db_sanitize=address,undefined
  build_sanitized "$root/build-thread" -Db_sanitize=thread
}

run_sanitized() {
  UBSAN_OPTIONS="halt_on_error=1:print_stacktrace=1:suppressions='$root/tests/support/ubsan.supp'" \
    run_tests "$root/build-address" --suite "$sanitized_suite" -t 4
  run_tests "$root/build-thread" --suite "$sanitized_suite" -t 4
}

# fuzz [SECONDS] [NAME...]
fuzz() {
  local directory=$root/build-fuzz seconds=600 status=0 name seeds tests
  [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]] || { seconds=$1 && shift; }
  install "${SANITIZE_PACKAGES[@]}"
  CXX='ccache clang++-22' configure "$directory" -Dfuzz=true -Db_sanitize=address,undefined -Db_lundef=false \
    -Doptimization=1 -Ddebug=true -Db_ndebug=false
  ninja -C "$directory" build.ninja >&2
  tests=$(meson introspect "$directory" --tests | jq 'map(select(.suite | index("tidepool:fuzz")))')
  # shellcheck disable=SC2046 # The names are single words.
  (($# > 0)) || set -- $(jq -r '.[].name | ltrimstr("fuzz-")' <<<"$tests")
  ninja -C "$directory" "${@/#/tests/fuzz/fuzz-}" >&2
  [[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm # `routes` makes many stores, and each would wait for the disk.
  for name; do
    mapfile -t seeds < <(jq -r --arg test "fuzz-$name" '.[] | select(.name == $test) | .cmd[1:][]' <<<"$tests")
    mkdir -p "$directory/corpus/$name"
    cp -r "${seeds[@]}" "$directory/corpus/$name"
    if UBSAN_OPTIONS=print_stacktrace=1 "$directory/tests/fuzz/fuzz-$name" -max_total_time="$seconds" -timeout=20 \
      -dict="tests/fuzz/$name.dict" -artifact_prefix="$directory/$name-" "$directory/corpus/$name" \
      >"$directory/$name.log" 2>&1; then
      echo "$name: nothing found; $(sed -n 's/^#\([0-9]*\)\sDONE *cov: \([0-9]*\).*/\1 inputs reached \2 edges/p' "$directory/$name.log")"
    else
      grep -v '^#[0-9]' "$directory/$name.log" | tail -n 60
      echo "$name: FAILED; see $directory/$name.log"
      status=1
    fi
  done
  return "$status"
}
