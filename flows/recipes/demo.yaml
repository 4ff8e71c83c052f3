name: demo
description: generated toy languages. The scores show only that the machinery learns.
languages: [en, ru, hi, zh]
sources:
  - {name: web-en, kind: mono, language: en, path: "generated:web.en.jsonl.gz", keep: [id]}
  - {name: crawl-ru, kind: mono, language: ru, path: "generated:crawl.ru.txt.xz", documents: blank-line}
  - {name: news-hi, kind: mono, language: hi, path: "generated:news.hi.txt", cap: 150kB}
  - {name: wiki-zh, kind: mono, language: zh, path: "generated:wiki.zh.parquet"}
  - {name: crawl-en-hi, kind: bitext, languages: [en, hi], path: "generated:crawl.en-hi.tsv", columns: [1, 2]}
  - {name: talks-en-zh, kind: bitext, languages: [en, zh], path: ["generated:talks.en.gz", "generated:talks.zh.gz"]}
  - {name: words-ru, kind: dictionary, languages: [en, ru], path: "generated:en-ru.txt"}
  - {name: words-hi, kind: dictionary, languages: [en, hi], path: "generated:en-hi.txt"}
  - {name: words-zh, kind: dictionary, languages: [en, zh], path: "generated:en-zh.txt"}
tasks:
  - name: toy
    kind: translation
    languages: [ru, en]
    directions: ru-en
    pretrain: true
    train: ["generated:train.ru", "generated:train.en"]
    valid: ["generated:valid.ru", "generated:valid.en"]
    test: ["generated:test.ru", "generated:test.en"]
  - name: topics
    kind: classification
    languages: [en, ru, hi, zh]
    labels: [people, animals, things]
    train: {path: "generated:topics.train.tsv", columns: [0, 1]}
    test:
      - {path: "generated:topics.en.tsv", columns: [0, 1], language: en}
      - {path: "generated:topics.ru.tsv", columns: [0, 1], language: ru}
      - {path: "generated:topics.hi.tsv", columns: [0, 1], language: hi}
      - {path: "generated:topics.zh.tsv", columns: [0, 1], language: zh}
filters: {language_id: {model: "generated:lid.bin"}}
tokenizer: {vocab_size: 700}
model: {layers: 2, width: 64, heads: 4}
pretraining: {steps: 600, blocks_per_step: 48, block_tokens: 26, learning_rate: 3e-3, dropout: 0, attention_dropout: 0}
finetuning: {steps: 400, blocks_per_step: 48, learning_rate: 3e-3, dropout: 0.1, attention_dropout: 0, label_smoothing: 0.1}
classification: {steps: 100, learning_rate: 5e-4, validations: 5}
