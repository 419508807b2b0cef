# The dashboard's files, as a header. The page is served at /, and the rest under /web/.
web_types = {
  'css': 'text/css; charset=utf-8',
  'html': 'text/html; charset=utf-8',
  'js': 'text/javascript; charset=utf-8',
  'svg': 'image/svg+xml',
}

web_rows = []
foreach name : [
  'api.js',
  'chart.js',
  'dom.js',
  'domain-panel.js',
  'format.js',
  'history.js',
  'icon.svg',
  'index.html',
  'job-card.js',
  'job-group.js',
  'job-list.js',
  'main.js',
  'memory-view.js',
  'node-table.js',
  'plan-view.js',
  'sign-in.js',
  'style.css',
  'submit-form.js',
]
  path = name == 'index.html' ? '/' : '/web' / name
  text = import('fs').read(name)
  web_rows += 'WebFile{"' + path + '", "' + web_types[name.split('.')[-1]] + '", R"web(' + text + ')web"}'
endforeach

web_file_table = configure_file(
  input: 'file_table.h.in',
  output: 'file_table.h',
  configuration: {'FILES': ', '.join(web_rows)},
)
