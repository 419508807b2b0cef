# With the `fuzz` option these are libFuzzer's programs, and `./dev fuzz` starts them from their tests' arguments.
# Otherwise each only replays those files.
fuzz_driver_dep = declare_dependency(
  link_whole: static_library('fuzz-libfuzzer', 'libfuzzer.cpp', dependencies: pool_dep),
  link_args: '-fsanitize=fuzzer',
)
if not get_option('fuzz')
  fuzz_driver_dep = declare_dependency(
    link_whole: static_library('fuzz-replay', 'replay.cpp', dependencies: pool_dep, override_options: test_options),
  )
endif

configs = meson.project_source_root() / 'configs'
fuzz_targets = {
  'config': {'needs': [cli_parts_dep], 'seeds': [configs / 'tidepool.toml']},
  'job': {'needs': [jobs_dep], 'seeds': [configs / 'job.json', configs / 'presets']},
  'routes': {'needs': [http_dep, store_dep, http_client_dep], 'seeds': []},
  'sizes': {'needs': [cli_parts_dep], 'seeds': []},
}

foreach name, target : fuzz_targets
  test(
    'fuzz-' + name,
    executable(
      'fuzz-' + name,
      name + '.cpp',
      dependencies: [target['needs'], job_definition_dep, fuzz_driver_dep],
      override_options: get_option('fuzz') ? [] : test_options,
    ),
    args: [meson.current_source_dir() / 'seeds' / name, target['seeds']],
    suite: 'fuzz',
    timeout: 300,
  )
endforeach
