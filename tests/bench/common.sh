#!/usr/bin/env bash
# What the benchmarks share. Source it.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
clips=${TIDEPOOL_BENCH_CLIPS:-$root/build/bench-clips}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0

# clip NAME FFMPEG-ARGUMENT...: prints the clip's path, and makes the clip if it is not there.
clip() {
  local path=$clips/$1
  shift
  if [[ ! -f $path ]]; then
    mkdir -p "$clips"
    ffmpeg -nostdin -v error "$@" "$scratch/${path##*/}" >&2
    mv "$scratch/${path##*/}" "$path"
  fi
  echo "$path"
}

uhd_clip() {
  clip uhd10.h265 -f lavfi -i testsrc2=size=4096x2160:rate=30 -frames:v 60 -pix_fmt yuv420p10le \
    -c:v libx265 -preset ultrafast -x265-params log-level=error
}

frames_in() {
  ffprobe -v quiet -select_streams v -count_packets -show_entries stream=nb_read_packets -of csv=p=0 "$1"
}

# Reads numbers, one on each line.
median() {
  sort -g | awk '{ sorted[NR] = $1 } END { print sorted[int((NR + 1) / 2)] }'
}

ratio() {
  awk -v ours="$1" -v peer="$2" 'BEGIN { printf "%.3f", ours / peer }'
}

# verdict VALUE MOST: prints whether a target is met; a miss fails the benchmark.
verdict() {
  if awk -v value="$1" -v most="$2" 'BEGIN { exit !(value <= most) }'; then
    printf '%s (at most %s)' "$1" "$2"
  else
    printf '%s MISSES %s' "$1" "$2"
    status=1
  fi
}

# expect WHAT GOT WANTED
expect() {
  if [[ $2 != "$3" ]]; then
    echo "$1: got $2, wanted $3" >&2
    status=1
  fi
}

# emulated_peak COMMAND...: runs it on the emulated render node, and prints its peak GEM bytes.
emulated_peak() {
  rm -f "$scratch/report"
  RENDER_NODE_REPORT=$scratch/report "$root/tests/support/render-node/run" timeout -s KILL 300 "$@" >"$scratch/log" 2>&1 ||
    { cat "$scratch/log" >&2 && return 1; }
  sed -n 's/^process=.* peak_bytes=\([0-9]*\) .*/\1/p' "$scratch/report" | sort -n | tail -1
}

finish() {
  exit "$status"
}
