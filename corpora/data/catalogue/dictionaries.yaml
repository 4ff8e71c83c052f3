muse:
  kind: dictionary
  title: MUSE ground-truth word lists, from the first language to the second
  licence: CC BY-NC 4.0
  citation: Conneau, Lample, Ranzato, Denoyer and Jégou (2018), Word Translation Without Parallel Data
  lacks: [eu, ne, si, sw, ur]
  example: {languages: [en, de]}
  template:
    url: https://dl.fbaipublicfiles.com/arrival/dictionaries/{first}-{second}.txt
    size: 1MB

gatitos:
  kind: dictionary
  title: GATITOS, 4,000 words and phrases in over a hundred mostly low-resource languages
  licence: CC BY 4.0
  citation: "Jones, Caswell, Saxena and Firat (2023), BiLex Rx: Lexical Data Augmentation for Massively Multilingual Machine Translation"
  options: {revision: 2c30f316fc3dfaf12e80b286f3cf6341c40c6ab4}
  order: english-first
  example: {languages: [en, ti]}
  template:
    url: https://raw.githubusercontent.com/google-research/url-nlp/{revision}/gatitos/en_{other}.tsv
    columns: [0, 1]

upenn:
  kind: dictionary
  title: The University of Pennsylvania's crowdsourced word lists, which FLoRes uses for Nepali
  licence: Not stated
  citation: Pavlick, Post, Irvine, Kachaev and Callison-Burch (2014), The Language Demographics of Amazon Mechanical Turk
  order: english-last
  example: {languages: [ne, en]}
  template:
    url: http://www.seas.upenn.edu/~nlp/resources/TACL-data-release/dictionaries.tar.gz
    member: dictionaries/dict.{other}
    format: glossary
    columns: [0, 1]
