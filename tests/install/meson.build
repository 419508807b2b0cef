# Each builds a clone of the tree. That takes seconds with this build's objects in ccache, and minutes without.
install_tests = {
  'install-prefix': {'script': 'prefix_test.py'},
  'install-package': {'script': 'package_test.py'},
  'install-features': {'script': 'features_test.py', 'class': 'Usual'},
  'install-subproject': {'script': 'subproject_test.py', 'class': 'Usual'},
  # These compile much that ccache does not have, and run only when their suite is named.
  'install-combinations': {'script': 'features_test.py', 'class': 'Combinations', 'suite': 'install-more'},
  'install-subproject-from-scratch': {'script': 'subproject_test.py', 'class': 'FromScratch', 'suite': 'install-more'},
}
foreach name, entry : install_tests
  test(
    name,
    find_program(entry['script']),
    args: entry.get('class', []),
    env: {'TIDEPOOL_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: [product, render_node_library],
    suite: entry.get('suite', 'install'),
    timeout: 3600,
  )
endforeach
