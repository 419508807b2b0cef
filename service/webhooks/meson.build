crypto_dep = dependency('libcrypto', include_type: 'system')

webhooks_dep = declare_dependency(
  link_with: static_library(
    'webhooks',
    'allowed_hosts.cpp',
    'caller.cpp',
    'retry.cpp',
    'sender.cpp',
    'signer.cpp',
    'url.cpp',
    dependencies: [jobs_dep, crypto_dep, dependency('libcurl', version: '>= 7.87', include_type: 'system')],
  ),
  dependencies: jobs_dep,
)
