subdir('web')
subdir('http')
subdir('cli')

install_data('openapi.yaml')
