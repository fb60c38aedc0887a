site_name: orework
site_dir: site
use_directory_urls: false
exclude_docs: "*.py"
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences]
validation:
  omitted_files: warn
  anchors: warn
