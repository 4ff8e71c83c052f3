name: small-araelectra
description: a small discriminator from 40 MB of Arabic Wikipedia, fine-tuned on ARCD's 693 questions.
method: araelectra
languages: [ar]
sources:
  - {name: wikipedia, use: wikipedia, language: ar, max_files: 1, cap: 40MB}
tasks:
  - name: arcd
    use: arcd
    language: ar
    train: https://raw.githubusercontent.com/husseinmozannar/SOQAL/1229d34aa2b7a0b9a2e4858c9268e68f45d7e3c4/data/arcd-train.json
    public: true
    note: Without Arabic-SQuAD.
  - {name: tydiqa, use: tydiqa, language: ar, train: [], trained_on: arcd, public: true}
tokenizer: {normaliser: arabert, vocab_size: 2000}
model: {layers: 3, width: 128, heads: 4}
detection: {mask_ratio: 0.25, generator: {layers: 1, width: 16}}  # against a better generator, it learns too slowly
pretraining: {steps: 7000, blocks_per_step: 16, learning_rate: 1e-3, warmup_share: 0.03, betas: [0.9, 0.98],
              dropout: 0, attention_dropout: 0}
variants:  # a published checkpoint keeps the paper's two epochs
  araelectra: &longer {answering: {max_epochs: 4, validations: 4, attention_dropout: 0}}
  mlm: *longer
  random: {answering: {max_epochs: 20, validations: 4, attention_dropout: 0}}
report: {published: araelectra}
