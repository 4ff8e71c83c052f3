muse:
  kind: dictionary
  title: MUSE ground-truth bilingual dictionaries
  licence: CC BY-NC 4.0
  citation: Conneau, Lample, Ranzato, Denoyer and Jégou (2018), Word Translation Without Parallel Data
  template:
    url: https://dl.fbaipublicfiles.com/arrival/dictionaries/{first}-{second}.txt
