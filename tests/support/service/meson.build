http_client_dep = declare_dependency(
  link_with: static_library('http-client', 'http_client.cpp', dependencies: wire_dep, override_options: test_options),
  dependencies: wire_dep,
)
