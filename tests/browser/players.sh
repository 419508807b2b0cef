#!/usr/bin/env bash
# Sourced. Debian has neither hls.js nor dash.js, so pinned versions come from npm.

readonly EXIT_SKIP=77
readonly TIMEOUT_SECONDS=300
declare -rA PLAYER_VERSIONS=([hls.js]=1.7.5 [dashjs]=5.3.0)
declare -rA PLAYER_SHA512=(
  [hls.js]=41e13bf9e0b87d0e4ba1e51b7e0f3ab5fe8ce4dafd2cc3ccb51091378d92b0a33b0002868cd50b1459567ca94d643b416c5066c10f1533fa4a21cc7b4ef344e6
  [dashjs]=d8f7b5825e24517df44648e6195cb04fc16b8ded1ae6b786aa6a970eab03fd80bfdc491f3755c5b83a01835a788277da1c80dc2f62b00ffe22aa908acfcb6ec0
)

skip() {
  echo "skipped: $1" >&2
  exit $EXIT_SKIP
}

find_browser() {
  command -v "${CHROMIUM:-chromium-headless-shell}" || skip 'there is no chromium-headless-shell, and CHROMIUM names no other'
}

# fetch_player PACKAGE CACHE-FOLDER: prints the path of the package's archive, which it fetches unless it is there.
fetch_player() {
  local version=${PLAYER_VERSIONS[$1]}
  local archive=$2/$1-$version.tgz
  local pinned="${PLAYER_SHA512[$1]}  $archive"
  if ! sha512sum --check --status <<<"$pinned" 2>/dev/null; then
    (cd "$2" && npm pack --loglevel error --ignore-scripts "$1@$version" >&2) || skip "npm cannot fetch $1"
    sha512sum --check --status <<<"$pinned" || { echo "$archive does not have the pinned checksum" >&2 && exit 1; }
  fi
  echo "$archive"
}

# await PROCESS LOG PATTERN: fails, and shows the log, if the process ends or time runs out before the pattern is there.
await() {
  local deadline=$((SECONDS + TIMEOUT_SECONDS))
  until grep -qsE "$3" "$2"; do
    if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
      cat "$2" >&2
      echo "$2 never said $3" >&2
      return 1
    fi
    sleep 0.1
  done
}

clean_up() {
  local job
  # A browser that is asked to stop goes on writing its profile for a while.
  for job in $(jobs -p); do kill -KILL -- "-$job" "$job" || true; done
  wait
  rm -rf "$scratch" || true
}

# Changes to a new folder, which is removed, with any background job, when the script ends.
enter_scratch() {
  scratch=$(mktemp -d)
  cd "$scratch" || exit
  trap 'clean_up 2>/dev/null' EXIT
}

# serve FOLDER: serves the folder on loopback to pages of any origin, and sets `origin`.
serve() {
  python3 -u - "$1" >server.log 2>&1 <<'END' &
import functools, http.server, sys

class Handler(http.server.SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=sys.argv[1]))
print(f"http://127.0.0.1:{server.server_port}")
server.serve_forever()
END
  await $! server.log '^http:.*[0-9]$'
  # shellcheck disable=SC2034  # The caller uses it.
  origin=$(head -1 server.log)
}
