curl_dep = dependency('libcurl', version: '>= 7.87', include_type: 'system')

# The serving process takes only the gate from it.
remote_dep = declare_dependency(
  link_with: static_library(
    'remote',
    'buckets.cpp',
    'client.cpp',
    'content_type.cpp',
    'download.cpp',
    'gate.cpp',
    'origin.cpp',
    'remote_source.cpp',
    's3.cpp',
    'signature.cpp',
    'ticket.cpp',
    'xml.cpp',
    dependencies: [webhooks_dep, crypto_dep, curl_dep],
  ),
  dependencies: webhooks_dep,
)

remote_module = shared_library(
  'tidepool-remote',
  'module.cpp',
  dependencies: remote_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--exclude-libs,ALL',
  install: true,
  install_dir: get_option('libdir') / 'tidepool',
  install_rpath: '$ORIGIN/..',
)
