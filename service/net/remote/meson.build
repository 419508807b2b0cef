remote_deps = [pipeline_headers_dep, files_dep, net_dep]

# The serving process takes only the allow list from it.
remote_dep = declare_dependency(
  link_with: static_library(
    'remote',
    'allow_list.cpp',
    'client.cpp',
    'download.cpp',
    'errors.cpp',
    'remote_source.cpp',
    's3.cpp',
    's3_folders.cpp',
    's3_series.cpp',
    's3_session.cpp',
    's3_storage.cpp',
    's3_uploads.cpp',
    'signature.cpp',
    'web_storage.cpp',
    'xml.cpp',
    dependencies: [remote_deps, crypto_dep, curl_dep],
  ),
  dependencies: remote_deps,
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
