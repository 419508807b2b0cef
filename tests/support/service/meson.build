http_client_dep = declare_dependency(
  link_with: static_library('http-client', 'http_client.cpp', dependencies: wire_dep, override_options: test_options),
  dependencies: wire_dep,
)

postgres_server_dep = declare_dependency(
  link_with: static_library(
    'postgres-server',
    'postgres_server.cpp',
    dependencies: [wire_dep, libpq_dep],
    override_options: test_options,
  ),
)
