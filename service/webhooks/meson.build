nettle_dep = dependency('nettle', include_type: 'system')

webhooks_dep = declare_dependency(
  link_with: static_library(
    'webhooks',
    'allowed_hosts.cpp',
    'url.cpp',
    dependencies: [jobs_dep, nettle_dep, dependency('libcurl', version: '>= 7.85', include_type: 'system')],
  ),
  dependencies: jobs_dep,
)
