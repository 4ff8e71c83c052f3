name: small
description: German to English image captions from 5,000 pairs, 24,000 unpaired sentences and a word list.
languages: [en, de]
sources:
  - {name: captions-en, use: multi30k-captions, language: en, rows: [5000, 17000]}
  - {name: captions-de, use: multi30k-captions, language: de, rows: [17000, 29000]}
  - {name: words, use: muse, languages: [en, de]}
tasks:
  - {name: m30k, use: multi30k, languages: [de, en], directions: de-en, rows: {train: [0, 5000]}, pretrain: true}
tokenizer: {vocab_size: 4000}
model: {layers: 2, width: 192, heads: 4}
pretraining: {steps: 3500, blocks_per_step: 64, max_sentences: 1, learning_rate: 2e-3, clip_norm: 1, attention_dropout: 0}
finetuning: {steps: 800, blocks_per_step: 64, learning_rate: 7e-4, attention_dropout: 0, label_smoothing: 0.1}
