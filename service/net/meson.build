curl_dep = dependency('libcurl', version: '>= 7.87', include_type: 'system')
crypto_dep = dependency('libcrypto', include_type: 'system')

net_dep = declare_dependency(
  link_with: static_library(
    'net',
    'easy.cpp',
    'host_list.cpp',
    'multi.cpp',
    'url.cpp',
    dependencies: [pipeline_headers_dep, curl_dep],
  ),
)
