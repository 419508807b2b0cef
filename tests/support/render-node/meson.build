# Preloaded into programs that were not built with a sanitizer, such as gst-launch-1.0, so it has none itself.
render_node_library = shared_module(
  'render-node',
  files(
    'address_space.cpp',
    'av1_encoder.cpp',
    'caller.cpp',
    'coded_frame.cpp',
    'command.cpp',
    'command_streamer.cpp',
    'device.cpp',
    'fdinfo.cpp',
    'gem.cpp',
    'general_registers.cpp',
    'gpu_profile.cpp',
    'interpose_gudev.cpp',
    'interpose_libc.cpp',
    'ioctls.cpp',
    'ledger.cpp',
    'paths.cpp',
    'posix.cpp',
    'queries.cpp',
    'report.cpp',
    'settings.cpp',
    'video_engine.cpp',
  ),
  include_directories: root_include,
  dependencies: [
    dependency('libdrm').partial_dependency(compile_args: true, includes: true),
    dependency('threads'),
  ],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  # interpose_libc.cpp must be the first to include libc's headers.
  override_options: ['b_sanitize=none', 'unity=off'],
)

on_render_node = find_program('run')
# The older Media SDK, which the msdk elements would load, aborts on the blank frames in its lookahead.
render_node_env = {'RENDER_NODE_LIBRARY': render_node_library.full_path(), 'INTEL_MEDIA_RUNTIME': 'ONEVPL'}
