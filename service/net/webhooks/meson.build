webhooks_dep = declare_dependency(
  link_with: static_library(
    'webhooks',
    'allowed_hosts.cpp',
    'caller.cpp',
    'sender.cpp',
    'signer.cpp',
    dependencies: [job_model_dep, net_dep, crypto_dep, curl_dep],
  ),
  dependencies: [job_model_dep, net_dep],
)
