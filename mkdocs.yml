site_name: cvi_tune
theme: readthedocs
nav:
  - Getting started: index.md
  - Tasks:
      - Tables: tables.md
      - Embeddings and text: embeddings.md
      - Single cells: single-cells.md
      - GPS: gps.md
      - Uncertain data: uncertain.md
      - Working with a result: results.md
      - Optuna and scikit-learn: optuna-and-scikit-learn.md
      - Scaling up: scaling-up.md
  - Reference:
      - Choosing an index: choosing-an-index.md
      - Blend: blend.md
      - Indices: indices.md
      - Blend: blend.md
      - Search spaces: search-spaces.md
      - Stored results: stored-results.md
      - Benchmarks: benchmarks.md
      - The VIASCKDE paper, rerun: viasckde-paper.md
      - Architecture: architecture.md
      - API reference: api.md
validation:
  anchors: warn
markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
extra_javascript:
  - https://cdnjs.cloudflare.com/ajax/libs/mathjax/3.2.2/es5/tex-chtml.min.js
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            inherited_members: true
            show_source: false
            show_root_heading: true
            show_root_full_path: false
