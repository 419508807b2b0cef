plugin_module = shared_module(
  'gsttidepool',
  'plugin.cpp',
  dependencies: plugin_dep,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)

lean_module = shared_module(
  'gsttidepoollean',
  'lean_plugin.cpp',
  dependencies: lean_dep,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)
