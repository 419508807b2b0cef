plugin_dir = get_option('libdir') / 'gstreamer-1.0'
descriptors_map = meson.current_source_dir() / 'descriptors.map'

plugin_module = shared_module(
  'gsttidepool',
  'plugin.cpp',
  dependencies: plugin_dep,
  link_args: '-Wl,--version-script=' + descriptors_map,
  link_depends: descriptors_map,
  install: true,
  install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..',
)

if built['pipeline']
  lean_module = shared_module(
    'gsttidepoollean',
    'lean_plugin.cpp',
    dependencies: lean_dep,
    link_args: '-Wl,--version-script=' + descriptors_map,
    link_depends: descriptors_map,
    install: true,
    install_dir: plugin_dir,
    install_rpath: '$ORIGIN/..',
  )
endif
