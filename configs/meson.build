# Examples to copy. The presets are compiled into the program, which reads none of these files.
examples_dir = get_option('datadir') / 'doc/tidepool/examples'
install_data('job.json', 'nginx.conf', 'tidepool.service', 'tidepool.toml', install_dir: examples_dir)
install_subdir('presets', install_dir: examples_dir)
