openapi_header = configure_file(
  input: 'openapi_text.h.in',
  output: 'openapi_text.h',
  configuration: {'TEXT': import('fs').read('../openapi.yaml')},
)

http_dep = declare_dependency(
  link_with: static_library(
    'http',
    'access.cpp',
    'budget_history.cpp',
    'connection.cpp',
    'event_stream.cpp',
    'framing.cpp',
    'job_handlers.cpp',
    'message.cpp',
    'metrics.cpp',
    'peer_user.cpp',
    'problem.cpp',
    'routes.cpp',
    'server.cpp',
    'service_handlers.cpp',
    'web_handlers.cpp',
    'work_queue.cpp',
    openapi_header,
    web_file_table,
    # ThreadSanitizer does not support fences. Asio's scheduler takes a mutex around each handler anyway.
    cpp_args: get_option('b_sanitize') == 'thread' ? ['-DBOOST_ASIO_DISABLE_FENCED_BLOCK'] : [],
    dependencies: [
      node_dep,
      webhooks_dep,
      crypto_dep,
      dependency('boost', modules: ['url'], include_type: 'system'),
      dependency('prometheus-cpp-core', include_type: 'system'),
    ],
  ),
  dependencies: [node_dep, webhooks_dep],
)
