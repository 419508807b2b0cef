# The man page and the shell completions are generated from the commands' definitions.
write_manual = executable(
  'write-manual',
  'completion.cpp',
  'main.cpp',
  'man_page.cpp',
  dependencies: [cli_parts_dep, job_definition_dep],
  override_options: cli_options,
)

# Under /usr, Debian's zsh looks only in a folder of its own.
on_debian = get_option('prefix') == '/usr' and import('fs').exists('/etc/debian_version')
places = {
  'man': [get_option('mandir') / 'man1', 'tidepool.1'],
  'bash': [get_option('datadir') / 'bash-completion/completions', 'tidepool'],
  'zsh': [get_option('datadir') / 'zsh' / (on_debian ? 'vendor-completions' : 'site-functions'), '_tidepool'],
  'fish': [get_option('datadir') / 'fish/vendor_completions.d', 'tidepool.fish'],
}

manual_files = []
foreach form, place : meson.can_run_host_binaries() ? places : {}
  manual_files += custom_target(
    'manual-' + form,
    command: [write_manual, form],
    output: place[1],
    capture: true,
    install: true,
    install_dir: place[0],
  )
endforeach
