name: paradise
description: the PARADISE paper, pretrained on Table 5's text and on its translation tasks' own bitext.
languages: [en, fr, es, de, el, bg, ru, tr, ar, vi, th, zh, hi, sw, ur, ja, eu, ro, si, ne]

caps:  # Table 5
  en: 14GB
  de: 5.9GB
  fr: 4.5GB
  es: 3.7GB
  ja: 3.0GB
  ru: 6.2GB
  ar: 1.7GB
  ne: 3.8GB
  si: 3.7GB
  ro: 2.5GB
  zh: 4.4GB
  el: 2.9GB
  eu: 0.6GB
  bg: 2.5GB
  hi: 2.3GB
  sw: 1.1GB
  th: 2.4GB
  ur: 1.9GB
  vi: 2.8GB
  tr: 2.4GB

# Table 5 does not split a language's size among its sources. The second source's cap leaves Wikipedia about the room
# that it needs; without one, the larger source would crowd it out.
sources:
  - {name: wikipedia-en, use: wikipedia, language: en}
  - {name: wikipedia-de, use: wikipedia, language: de}
  - {name: wikipedia-fr, use: wikipedia, language: fr}
  - {name: wikipedia-es, use: wikipedia, language: es}
  - {name: wikipedia-ja, use: wikipedia, language: ja}
  - {name: wikipedia-ru, use: wikipedia, language: ru}
  - {name: wikipedia-ar, use: wikipedia, language: ar}
  - {name: wikipedia-ro, use: wikipedia, language: ro}
  - {name: wikipedia-zh, use: wikipedia, language: zh}
  - {name: wikipedia-el, use: wikipedia, language: el}
  - {name: wikipedia-eu, use: wikipedia, language: eu}
  - {name: wikipedia-bg, use: wikipedia, language: bg}
  - {name: wikipedia-hi, use: wikipedia, language: hi}
  - {name: wikipedia-sw, use: wikipedia, language: sw}
  - {name: wikipedia-th, use: wikipedia, language: th}
  - {name: wikipedia-ur, use: wikipedia, language: ur}
  - {name: wikipedia-vi, use: wikipedia, language: vi}
  - {name: wikipedia-tr, use: wikipedia, language: tr}

  - {name: cc100-ne, use: cc100, language: ne}
  - {name: cc100-si, use: cc100, language: si}
  - {name: cc100-sw, use: cc100, language: sw, cap: 1GB}
  - {name: news-ro, use: news-crawl, language: ro, year: "201*", cap: 1.7GB}
  - {name: news-zh, use: news-crawl, language: zh, year: "201*", cap: 1.8GB}
  - {name: news-el, use: news-crawl, language: el, year: "201*", cap: 1.6GB}

  - &web
    name: web-eu
    language: eu
    cap: 0.1GB
    use: fineweb-2
    max_files: 1
    instead_of: OSCAR 2019, which may no longer be open to all
    original: {use: oscar-2019}
  - {<<: *web, name: web-bg, language: bg, cap: 1.4GB}
  - {<<: *web, name: web-hi, language: hi, cap: 1.6GB}
  - {<<: *web, name: web-th, language: th, cap: 1.4GB}
  - {<<: *web, name: web-ur, language: ur, cap: 1.5GB}
  - {<<: *web, name: web-vi, language: vi, cap: 1.2GB}
  - {<<: *web, name: web-tr, language: tr, cap: 1.4GB}

  - {name: words-fr, use: muse, languages: [en, fr]}
  - {name: words-es, use: muse, languages: [en, es]}
  - {name: words-de, use: muse, languages: [en, de]}
  - {name: words-el, use: muse, languages: [en, el]}
  - {name: words-bg, use: muse, languages: [en, bg]}
  - {name: words-ru, use: muse, languages: [en, ru]}
  - {name: words-tr, use: muse, languages: [en, tr]}
  - {name: words-ar, use: muse, languages: [en, ar]}
  - {name: words-vi, use: muse, languages: [en, vi]}
  - {name: words-th, use: muse, languages: [en, th]}
  - {name: words-zh, use: muse, languages: [en, zh]}
  - {name: words-hi, use: muse, languages: [en, hi]}
  - {name: words-ja, use: muse, languages: [en, ja]}
  - {name: words-ro, use: muse, languages: [en, ro]}
  - {name: words-ne, use: upenn, languages: [en, ne]}
  - name: words-si
    languages: [en, si]
    instead_of: the paper's FLoRes list, since FLoRes fetches none for Sinhala; its archive may still hold one
    original: {use: upenn}
  - &no-list
    name: words-sw
    languages: [en, sw]
    instead_of: the paper's MUSE list, since MUSE publishes none for this language; UPenn's archive may hold one
    original: {use: upenn}
  - {<<: *no-list, name: words-ur, languages: [en, ur]}
  - {<<: *no-list, name: words-eu, languages: [en, eu]}

tasks:  # Table 1, then Tables 3 and 9
  - {name: iwslt15-vi, use: iwslt15, languages: [en, vi], pretrain: true}
  - {name: wmt17-tr, use: wmt17, languages: [en, tr], pretrain: true}
  - {name: iwslt17-ja, use: iwslt17, languages: [en, ja], pretrain: true}
  - {name: iwslt17-ar, use: iwslt17, languages: [en, ar], pretrain: true}
  - {name: flores-ne, use: flores-v1, languages: [en, ne], pretrain: true}
  - {name: wmt16-ro, use: wmt16, languages: [en, ro], pretrain: true}
  - {name: flores-si, use: flores-v1, languages: [en, si], pretrain: true}
  - {name: iitb-hi, use: iitb-wmt14, languages: [en, hi], pretrain: true}
  - {name: wmt13-es, use: wmt13, languages: [en, es], pretrain: true}
  - {name: wmt14-fr, use: wmt14, languages: [en, fr], pretrain: true}
  - {name: xnli, use: xnli, languages: [en, zh, es, de, ar, ur, ru, bg, el, fr, hi, sw, th, tr, vi]}
  - {name: paws-x, use: paws-x, languages: [en, de, es, fr, zh]}

tokenizer: {vocab_size: 125000, sample: 400MB}
model: {size: base}
pretraining: {steps: 100000, blocks_per_step: 1024, noise: {permute_bitext: true}}
finetuning: {steps: 40000}
report: {published: paradise}
