site_name: hullfit
site_description: Find the pure things in mixed data.
theme:
  name: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            heading_level: 3
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
markdown_extensions: [tables, fenced_code]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Which method?: index.md
  - Hyperspectral scenes:
      - Unmixing a scene: unmixing.md
      - Spectral libraries: libraries.md
      - Cover by class: classes.md
      - Scene files and outputs: scene-files.md
      - How unmix works: unmixing-method.md
  - Tables and videos:
      - Tables and outputs: tables.md
      - Surveys, counts and curves: table-kinds.md
      - Key frames: video.md
  - Using a run again: apply.md
  - From Python:
      - Selecting pure samples: selection.md
      - Archetypal analysis: archetypes.md
      - Topics, speech and spectra: applications.md
      - Large data and Dask: scale.md
      - Public scenes: datasets.md
      - Coming from another package: migrating.md
  - Reference:
      - How components are found: extraction.md
      - Accuracy: accuracy.md
      - The mathematics: mathematics.md
      - The paper's figures: paper.md
      - Speed: performance.md
      - API: api.md
