#!/usr/bin/env bash
# Sourced. Debian 12's eslint cannot parse `?.`, and it has no Playwright, so these tools come from npm.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
readonly root tools=$root/.cache/browser
export NODE_PATH=$tools/node_modules

# Installs the versions in package-lock.json, unless they are there.
install_tools() {
  mkdir -p "$tools"
  (
    cd "$tools" && flock 9 || exit
    ! cmp -s "$root/tests/browser/package-lock.json" installed.json || exit 0
    rm -f installed.json
    cp "$root"/tests/browser/package{,-lock}.json . &&
      npm ci --loglevel error --ignore-scripts --no-audit --no-fund >&2 &&
      cp package-lock.json installed.json
  ) 9>"$tools/lock"
}
