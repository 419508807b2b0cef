#!/usr/bin/env bash
# Part of ./dev: the linters.
# shellcheck disable=SC2119,SC2120,SC2154 # The parts share their variables and functions.

sources() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}

# Runs clang-tidy on the files that standard input names. Precompiled headers save a quarter of its time.
tidy() {
  local file flags=(-O0 -fPIC -pthread) # A file and the headers must agree in these.
  local precompile=(clang++-22 -std=c++20 -DNDEBUG -D_FILE_OFFSET_BITS=64 "${flags[@]}" -x c++-header tests/support/precompiled.h)
  configure "$build/lint" --unity=off # For the command of each file by itself.
  ninja -C "$build/lint" build.ninja >/dev/null
  "${precompile[@]}" -o "$build/common.pch"
  "${precompile[@]}" -DGTEST_HAS_PTHREAD=1 -o "$build/gtest.pch"
  while read -r file; do
    case $file in
      *tests/support/render-node/*) ;; # It sets macros ahead of the C library's headers.
      *_test.cpp) printf -- '--extra-arg=%q ' -include-pch "$build/gtest.pch" ;;
      *) printf -- '--extra-arg=%q ' -include-pch "$build/common.pch" ;;
    esac
    printf '%q\n' "$file"
  done | xargs -r -L 1 -P "$(nproc)" clang-tidy-22 -p "$build/lint" --quiet "${flags[@]/#/--extra-arg=}" \
    2> >(grep -v ' generated\.$' >&2)
}

# lint [FILE...]
lint() {
  local files=("$@")
  (($# > 0)) || mapfile -t files < <(sources)
  printf '%s\n' "${files[@]}" | { grep -E '\.(cpp|h)$' || true; } | xargs -r clang-format-19 --dry-run --Werror
  { grep -l '^#!/usr/bin/env bash' "${files[@]}" || true; } | xargs -r shellcheck -x
  { grep -l '^#!/usr/bin/.*python3' "${files[@]}" || true; printf '%s\n' "${files[@]}" | grep '\.py$' || true; } |
    sort -u | xargs -r flake8 --max-line-length 120
  [[ ! "${files[*]} " =~ \.(c?js|ts)\  ]] || tests/browser/lint
  printf '%s\n' "${files[@]}" | { grep '\.cpp$' || true; } | tidy
  echo "lint: clean"
}
