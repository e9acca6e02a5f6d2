# Zensical's settings. build.py gives it the pages.
site_name: tinygrad_nlp
site_description: A small autograd framework for NLP, written to be read

nav:
  - Start: index.md
  - Playground: playground/
  - Learn: [install.md, tour.md, teaching.md, lessons.md, browser.md]
  - Look inside: [explain.md, diagnosis.md, architecture.md]
  - Train: [classification.md, pretrained.md, word-vectors.md, language-models.md, data.md]
  - More: [glossary.md, pytorch.md, results.md, contributing.md]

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
