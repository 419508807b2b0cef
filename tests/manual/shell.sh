#!/usr/bin/env bash
# shell.sh BUILD-FOLDER ADDRESS [intel|nvidia]: the shell in which `check` runs the manual. It reads the names of
# scripts, sources each one, and prints a line after each. The first command that fails ends it.
#
# It differs from a user's shell only where the reader would open a second terminal, wait, or press Ctrl-C; and services
# listen on ADDRESS, which `check` has also put in place of the default one in the scripts.
# shellcheck disable=SC2317 # The manual's commands call these functions.
set -eo pipefail

build=$1 address=$2 home=$PWD
root=$(realpath "$(dirname "$0")/../..")
eval "$(TIDEPOOL_BUILD_DIR=$build "$root/dev" env)"
export TIDEPOOL_LISTEN=$address TIDEPOOL_URL=http://$address TIDEPOOL_BUDGET_DIR=$home no_proxy=127.0.0.1
export RENDER_NODE_LIBRARY=$build/tests/support/render-node/librender-node.so
if [[ $3 == nvidia ]]; then
  export CUDA_VISIBLE_DEVICES=0 LD_LIBRARY_PATH=$build/tests/support/cuda:$LD_LIBRARY_PATH PATH=$root/tests/support/cuda/bin:$PATH
fi
printf 'media_root = "media"\nstate_dir = "state"\n' >tidepool.toml

answers() { command curl -so /dev/null "http://$address/healthz"; }

# A service takes the place of the one before it.
serve() {
  local pid
  if [[ -s $home/service.pid ]]; then
    kill "$(<"$home/service.pid")"
    while answers; do sleep 0.05; done
    while [[ -e /proc/$(<"$home/service.pid")/fd/0 ]]; do sleep 0.05; done
  fi
  env tidepool serve "$@" </dev/null >&2 &
  pid=$!
  echo "$pid" >"$home/service.pid"
  until answers; do
    kill -0 "$pid"
    sleep 0.05
  done
}

need_service() {
  wait_for_background
  [[ -s $home/service.pid ]] || serve --media-root "$home/media" --state-dir "$home/state"
}

# `tidepool serve ... &` returns before its service answers.
wait_for_background() {
  local job
  for job in $(jobs -p); do
    [[ ! -s $home/service.pid || $job != "$(<"$home/service.pid")" ]] || continue
    until [[ ! -e /proc/$job/fd/0 ]] || answers; do sleep 0.05; done
  done
}

tidepool() {
  case $1 in
    serve) serve "${@:2}" && return ;;
    submit | jobs | cancel | top) need_service ;;
  esac
  command tidepool "$@"
}

# A reply that is not a success fails, and a stream that is followed ends after a second.
curl() {
  need_service
  if [[ $* == */v1/events* ]]; then
    command curl --fail-with-body --max-time 1 "$@" || (($? == 28))
  else
    command curl --fail-with-body "$@"
  fi
}

# GStreamer exits with 0 on many failures, so frames must have come from the pools.
gst-launch-1.0() {
  timeout 120 gst-launch-1.0 -m "$@" >"$home/messages" || { grep -v '^Got message' "$home/messages" >&2 && return 1; }
  [[ $1 != -m ]] || cat "$home/messages"
  [[ $* != *adaptivepool* ]] || grep -q 'pooled-frames=(guint64)[1-9]' "$home/messages"
}

# The outputs of the jobs that a script submitted are checked too.
wait_for_jobs() {
  local jobs
  [[ -s $home/service.pid ]] || return 0
  while jobs=$(command curl -s "http://$address/v1/jobs" -H "Authorization: Bearer ${TIDEPOOL_TOKEN:-}" | jq '.jobs // []') &&
    jq -e 'any(.finished_at == null)' <<<"$jobs" >/dev/null; do
    sleep 0.1
  done
  jq -e 'map(.error | values | select(.code != "cancelled")) | if length == 0 then true else debug | false end' <<<"$jobs" >/dev/null
}

while read -r script; do
  # shellcheck disable=SC1090 # It is a block of the manual.
  source "$script" </dev/null >&2
  wait_for_background
  wait_for_jobs
  echo ran
done
