# Zensical's settings. build.py gives it the pages.
site_name: tinygrad_nlp
site_description: A small autograd framework for NLP, written to be read

nav:
  - Start: index.md
  - Playground: playground/
  - install.md
  - Learn: [tour.md, teaching.md, lessons.md, browser.md]
  - Look inside: [explain.md, diagnosis.md, architecture.md]
  - Train: [classification.md, pretrained.md, word-vectors.md, language-models.md, data.md]
  - Look up: [pytorch.md, reference.md, glossary.md, results.md]
  - The project: [changes.md, contributing.md]

theme:
  font: false  # its fonts would come from another host
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      accent: deep orange
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      accent: deep orange

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 2
      # GitHub's rule for anchors, so that a link to a heading works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
