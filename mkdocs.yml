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
nav:
  - index.md
  - tutorial.md
  - Guides: [analysis.md, baskets.md, recommender.md, communities.md, segments.md, actions.md, recipes.md]
  - Data in and out: [input.md, databases.md, storage.md, output.md, reports.md, models.md]
  - Running: [running.md, clusters.md, migrating.md]
  - Reference: [reference/python.md, reference/commands.md]
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/analysis.md
      - benchmarks/baskets.md
      - benchmarks/recommender.md
      - benchmarks/communities.md
      - benchmarks/segments.md
      - benchmarks/actions.md
      - benchmarks/spark.md
  - Internals:
      - architecture.md
      - internals/reading.md
      - internals/baskets.md
      - internals/recommender.md
      - internals/communities.md
      - internals/segments.md
      - internals/actions.md
      - internals/reports.md
      - internals/spark.md
