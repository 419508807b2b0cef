curl_dep = dependency('libcurl', version: '>= 7.87', include_type: 'system')
crypto_dep = dependency('libcrypto', include_type: 'system')

net_dep = declare_dependency(
  link_with: static_library(
    'net',
    'host_list.cpp',
    'transfer.cpp',
    'url.cpp',
    dependencies: [pipeline_headers_dep, curl_dep],
  ),
  dependencies: curl_dep.partial_dependency(compile_args: true, includes: true),
)
