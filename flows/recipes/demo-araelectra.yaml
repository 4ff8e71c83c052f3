name: demo-araelectra
description: a generated language in Arabic letters. The scores show only that the machinery learns.
method: araelectra
languages: [ar]
sources:
  - {name: wiki, kind: mono, language: ar, path: "generated:arabic/ar.wikiextractor.txt.xz", validation_from: {id: 2900}}
tasks:
  - {name: toy, kind: qa, language: ar,
     train: "generated:arabic/questions.train.json", test: "generated:arabic/questions.test.json"}
filters: {language_id: {model: "generated:arabic/lid.bin"}}
tokenizer: {normaliser: arabert}
model: {layers: 2, width: 64, heads: 4}
pretraining: {steps: 800, blocks_per_step: 32, block_tokens: 48, learning_rate: 1e-3, dropout: 0, attention_dropout: 0}
answering: {steps: 600, dropout: 0, attention_dropout: 0, learning_rates: [1e-3, 2e-3, 3e-3]}
