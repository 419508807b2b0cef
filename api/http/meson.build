openapi_header = configure_file(
  input: 'openapi_text.h.in',
  output: 'openapi_text.h',
  configuration: {'TEXT': import('fs').read('../openapi.yaml')},
)

http_dep = declare_dependency(
  link_with: static_library(
    'http',
    'problem.cpp',
    'routes.cpp',
    'server.cpp',
    openapi_header,
    dependencies: [jobs_dep, dependency('boost', modules: ['url'], include_type: 'system')],
  ),
  dependencies: jobs_dep,
)
