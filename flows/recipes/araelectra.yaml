name: araelectra
description: the AraELECTRA paper's 77 GB of Arabic text, and its two question answering tasks.
method: araelectra
languages: [ar]
caps: {ar: 77GB}
sources:
  - name: web
    language: ar
    cap: 57GB  # what the other sources leave of the paper's total
    use: fineweb-2
    max_files: 5
    instead_of: OSCAR 2019, which may no longer be open to all
    original: {use: oscar-2019, edition: original, size: 22.2GB}
  - {name: wikipedia, use: wikipedia, language: ar, note: "Of November 2023. The paper's dump of September 2020 is no longer online."}
  - {name: newspapers, use: arabic-billion-words, language: ar}
  - {name: osian, use: osian, language: ar, note: "Samples of sentences. The paper's 3.5M whole articles have no public download."}
  - {name: as-safir, kind: mono, language: ar, instead_of: "As-Safir's articles, which the newspaper gave to the authors privately"}
tasks:
  - {name: tydiqa, use: tydiqa, language: ar}
  - {name: arcd, use: arcd, language: ar}
tokenizer:
  normaliser: arabert
  vocabulary: https://huggingface.co/aubmindlab/bert-base-arabertv02/resolve/main/vocab.txt
model: {size: base}
pretraining: {steps: 2000000, blocks_per_step: 256, warmup_share: 0.005}
report: {published: araelectra}
