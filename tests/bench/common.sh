#!/usr/bin/env bash
# What the benchmarks share. Source it.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
clips=${TIDEPOOL_BENCH_CLIPS:-$root/build/bench-clips}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
# Each benchmark starts with no measured plan, and leaves the user's own alone.
export TIDEPOOL_MEASUREMENTS=$scratch/measurements

# FFmpeg gets as many decoder threads as Tidepool takes. By default it takes one more, which costs it memory.
# shellcheck disable=SC2034 # The benchmarks read it.
decoder_threads=$(($(nproc) < 8 ? $(nproc) : 8))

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

hd_clip() {
  clip 1080p.h264 -f lavfi -i testsrc2=size=1920x1080:rate=25 -frames:v 108 -pix_fmt yuv420p -preset veryfast
}

uhd_clip() {
  clip uhd10.h265 -f lavfi -i testsrc2=size=4096x2160:rate=30 -frames:v 60 -pix_fmt yuv420p10le \
    -c:v libx265 -preset ultrafast -x265-params log-level=error
}

# Eight seconds of 1080p HLG with audio, stored on its side as a phone stores it.
phone_clip() {
  local flat
  flat=$(clip hlg.mp4 -f lavfi -i testsrc2=size=1920x1080:rate=30 -f lavfi -i sine=sample_rate=48000 -ac 2 -t 8 \
    -vf setparams=color_trc=arib-std-b67:colorspace=bt2020nc:color_primaries=bt2020:range=tv -pix_fmt yuv420p10le \
    -c:v libx265 -preset ultrafast -x265-params log-level=error)
  # FFmpeg 5 has no -display_rotation.
  ffmpeg -nostdin -v quiet -display_rotation 270 -i "$flat" -c copy "$scratch/phone.mp4" ||
    ffmpeg -nostdin -v error -i "$flat" -c copy -metadata:s:v rotate=270 "$scratch/phone.mp4"
  echo "$scratch/phone.mp4"
}

# FFmpeg's filters for the pictures that Tidepool's tone mapper makes.
# shellcheck disable=SC2034 # The benchmarks read it.
readonly TONE_MAP=zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0,zscale=t=bt709:m=bt709:r=limited,format=yuv420p

# join_segments PLAYLIST: prints its init section and segments, which make one MP4 file.
join_segments() {
  sed -n 's/^#EXT-X-MAP:URI="\([^"]*\)".*/\1/p; /^[^#]/p' "$1" | (cd "$(dirname "$1")" && xargs -d '\n' cat)
}

# hdr_clip hlg|hdr10 WIDTHxHEIGHT FRAMES: a pattern in SDR's colours, converted to HDR with its white at 203 nits.
hdr_clip() {
  local transfer=arib-std-b67 metadata=
  if [[ $1 == hdr10 ]]; then
    transfer=smpte2084
    metadata=':master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400'
  fi
  clip "$1-$2-$3.h265" -f lavfi -i "testsrc2=size=$2:rate=30" -frames:v "$3" -c:v libx265 -preset ultrafast \
    -vf "zscale=min=bt709:tin=bt709:pin=bt709:m=bt2020nc:t=$transfer:p=bt2020:npl=203,format=yuv420p10le" \
    -x265-params "log-level=error$metadata"
}

frames_in() {
  ffprobe -v quiet -select_streams v -count_packets -show_entries stream=nb_read_packets -of csv=p=0 "$1"
}

# psnr_of FILE SOURCE FILTERS: frame by frame, against what ffmpeg's FILTERS make of SOURCE.
psnr_of() {
  ffmpeg -nostdin -i "$1" -i "$2" -lavfi \
    "[0]setpts=N/TB,settb=1[coded];[1]setpts=N/TB,settb=1,$3[source];[coded][source]psnr" \
    -f null - 2>&1 | sed -n 's/.*PSNR.* average:\([0-9.inf]*\).*/\1/p'
}

# Reads numbers, one on each line.
median() {
  sort -g | awk '{ sorted[NR] = $1 } END { print sorted[int((NR + 1) / 2)] }'
}

x264_settings() { grep -a -o -m 1 'options: [ -~]*' "$1"; }

# timed WHO COMMAND...: appends its peak RSS in KiB and its wall time in seconds to WHO's figures.
timed() {
  local who=$1 start=$EPOCHREALTIME
  shift
  /usr/bin/time -o "$scratch/peak" -f %M "$@" >"$scratch/$who.out"
  awk -v time="$start $EPOCHREALTIME" '{ split(time, at); print $1, at[2] - at[1] }' "$scratch/peak" >>"$scratch/$who.figures"
}

# run_pairs COUNT: calls the caller's run_tidepool and run_ffmpeg in alternating order. Each line of the file `pairs`
# then has our peak and time, and ffmpeg's.
run_pairs() {
  local pair
  rm -f "$scratch"/*.figures
  for ((pair = 0; pair < $1; pair++)); do
    ((pair % 2 == 0)) || run_ffmpeg
    run_tidepool
    ((pair % 2 == 1)) || run_ffmpeg
  done
  paste -d ' ' "$scratch"/{tidepool,ffmpeg}.figures >"$scratch/pairs"
}

# middle AWK-EXPRESSION [FILE]: its median over the pairs, or over the lines of FILE.
middle() { awk "{ printf \"%.3f\\n\", $1 }" "${2:-$scratch/pairs}" | median; }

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

# The render node of a real Intel GPU; empty when there is none, or when EMULATED is set.
real_gpu=
for node in /sys/class/drm/renderD*; do
  if [[ -z ${EMULATED:-} && -z $real_gpu && $(cat "$node/device/vendor" 2>/dev/null) == 0x8086 ]]; then
    real_gpu=/dev/dri/${node##*/}
  fi
done

emulator=$root/tests/support/render-node/run

# emulated_peak COMMAND...: runs it on the emulated render node, and prints the peak GEM bytes of its largest process.
emulated_peak() {
  rm -f "$scratch/report"
  RENDER_NODE_REPORT=$scratch/report "$emulator" timeout -s KILL 120 "$@" >"$scratch/out" 2>"$scratch/log" || return
  sed -n 's/^process=.* peak_bytes=\([0-9]*\) .*/\1/p' "$scratch/report" | sort -n | tail -1
}

# real_peak COMMAND...: the same on a real GPU, sampled from DRM fdinfo. It prints 0 where the kernel does not say.
real_peak() {
  local pid peak=0 bytes
  "$@" >"$scratch/out" 2>"$scratch/log" &
  pid=$!
  while kill -0 "$pid" 2>/dev/null; do
    bytes=$(cat /proc/"$pid"/fdinfo/* 2>/dev/null | awk '
      $1 == "drm-client-id:" { client = $2 }
      $1 ~ /^drm-total-/ && $1 !~ /cycles/ { held[client $1] = $2 * ($3 == "MiB" ? 1048576 : $3 == "KiB" ? 1024 : 1) }
      END { for (key in held) sum += held[key]; printf "%.0f", sum }') || true
    ((bytes <= peak)) || peak=$bytes
    sleep 0.02
  done
  wait "$pid" || return
  echo "$peak"
}

gpu_peak() {
  if [[ -n $real_gpu ]]; then real_peak "$@"; else emulated_peak "$@"; fi
}

# Ends the benchmark as skipped if the emulator's driver cannot be had.
need_emulator() {
  "$emulator" --prepare || { echo 'skipped: the emulated render node is not available' && exit 0; }
}

finish() {
  exit "$status"
}
