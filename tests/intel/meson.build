# Runs the check for real Intel GPUs under the emulator, so that the script keeps working.
test(
  'intel-check',
  find_program('../support/render-node/run'),
  args: files('check'),
  env: {
    'EMULATED': '1',
    'PATH': meson.project_build_root() / 'api/cli:/usr/local/bin:/usr/bin:/bin',
    'GST_PLUGIN_PATH': meson.project_build_root() / 'gst-plugin/elements',
    'TIDEPOOL_BENCH_CLIPS': meson.current_build_dir(),
  },
  timeout: 600,
)
