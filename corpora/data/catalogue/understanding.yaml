xnli:
  kind: classification
  title: XNLI, trained on MultiNLI and validated in English
  licence: CC BY-NC 4.0; MultiNLI has several permissive licences
  citation: "Conneau and others (2018), XNLI: Evaluating Cross-lingual Sentence Representations; Williams, Nangia and Bowman (2018)"
  covers: [en, ar, bg, de, el, es, fr, hi, ru, sw, th, tr, ur, vi, zh]
  template:
    labels: [entailment, neutral, contradiction]
    train:
      url: https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip
      member: multinli_1.0/multinli_1.0_train.jsonl
      field: [sentence1, sentence2, gold_label]
      unless: {gold_label: "-"}
      language: en
    valid:
      url: https://huggingface.co/datasets/facebook/xnli/resolve/b8dd5d7af51114dbda02c0e3f6133f332186418e/en/validation-00000-of-00001.parquet
      language: en
    test:
      url: https://huggingface.co/datasets/facebook/xnli/resolve/b8dd5d7af51114dbda02c0e3f6133f332186418e/{code}/test-00000-of-00001.parquet

paws-x:
  kind: classification
  title: PAWS-X paraphrase identification, trained and validated in English
  licence: Free for any use, with credit to Google
  citation: "Yang, Zhang, Tar and Baldridge (2019), PAWS-X: A Cross-lingual Adversarial Dataset for Paraphrase Identification"
  covers: [en, de, es, fr, ja, ko, zh]
  template:
    labels: [different, paraphrase]
    train:
      url: https://huggingface.co/datasets/google-research-datasets/paws-x/resolve/4cd8187c404bda33cb1f62b49b001115862acf37/en/train-00000-of-00001.parquet
      field: &fields [sentence1, sentence2, label]
      language: en
    valid:
      url: https://huggingface.co/datasets/google-research-datasets/paws-x/resolve/4cd8187c404bda33cb1f62b49b001115862acf37/en/validation-00000-of-00001.parquet
      field: *fields
      language: en
    test:
      url: https://huggingface.co/datasets/google-research-datasets/paws-x/resolve/4cd8187c404bda33cb1f62b49b001115862acf37/{code}/test-00000-of-00001.parquet
      field: *fields
      unless: {sentence1: NS, sentence2: NS}  # the publisher's mark for a sentence that was not translated

tydiqa:
  kind: qa
  title: TyDi QA gold passages 1.1, trained in the first language and tested on the development set
  licence: Apache 2.0
  citation: "Clark and others (2020), TyDi QA: A Benchmark for Information-Seeking Question Answering in Typologically Diverse Languages"
  covers: [ar, bn, en, fi, id, ko, ru, sw, te]
  codes: {ar: arabic, bn: bengali, en: english, fi: finnish, id: indonesian, ko: korean, ru: russian, sw: swahili, te: telugu}
  template:
    train: {url: "https://storage.googleapis.com/tydiqa/v1.1/tydiqa-goldp-v1.1-train.json", where: {id: "{code}-.*"}}
    test: {url: "https://storage.googleapis.com/tydiqa/v1.1/tydiqa-goldp-v1.1-dev.json", where: {id: "{code}-.*"}}

arcd:
  kind: qa
  title: ARCD, trained with the machine-translated Arabic-SQuAD
  licence: MIT
  citation: Mozannar, Maamary, El Hajal and Hajj (2019), Neural Arabic Question Answering
  covers: [ar]
  template:
    train:
      - url: https://raw.githubusercontent.com/husseinmozannar/SOQAL/1229d34aa2b7a0b9a2e4858c9268e68f45d7e3c4/data/Arabic-SQuAD.json
      - url: https://raw.githubusercontent.com/husseinmozannar/SOQAL/1229d34aa2b7a0b9a2e4858c9268e68f45d7e3c4/data/arcd-train.json
    test:
      url: https://raw.githubusercontent.com/husseinmozannar/SOQAL/1229d34aa2b7a0b9a2e4858c9268e68f45d7e3c4/data/arcd-test.json
