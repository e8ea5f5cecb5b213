site_name: feffects
site_description: Feature effects and their heterogeneity, as xarray Datasets
use_directory_urls: false # So that the built site opens from disk.
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
watch: [feffects, vignettes]
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_unknown_params: false # `plot` documents what goes into its **options.
            show_root_heading: true
            show_source: false
            show_bases: false
            show_signature_annotations: false
            separate_signature: true
            heading_level: 3

nav:
  - Home: index.md
  - Vignettes:
      - Quickstart: vignettes/quickstart.md
      - Which method?: vignettes/which-method.md
      - Ordinal and nominal features: vignettes/levels.md
      - From heterogeneity to regions: vignettes/regions.md
      - Validating a model: vignettes/validation.md
      - With xarray: vignettes/xarray.md
  - Manual:
      - methods.md
      - interactions.md
      - results.md
      - inputs.md
      - plots.md
      - report.md
      - large-data.md
      - migration.md
      - performance.md
      - api.md
  - Contributing:
      - architecture.md
