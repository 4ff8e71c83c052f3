opus:
  kind: bitext
  title: Any OPUS corpus in Moses format, by its name and version
  licence: The corpus's own; see its page on opus.nlpl.eu
  citation: Tiedemann (2012), Parallel Data, Tools and Interfaces in OPUS
  options: {corpus: null, version: null}
  order: alphabetical
  example: {languages: [en, eu], corpus: EhuHac, version: v1}
  releases:
    option: version
    url: https://opus.nlpl.eu/opusapi/?corpus={corpus}&source={first}&target={second}&preprocessing=moses&version=latest
    pattern: '"version":\s*"([^"]+)"'
  template:
    url: https://object.pouta.csc.fi/OPUS-{corpus}/{version}/moses/{first}-{second}.txt.zip
    member: &moses ["*.{first}", "*.{second}"]

paracrawl:
  kind: bitext
  title: ParaCrawl 7.1 web bitext, from its own streamable files
  licence: CC0 packaging (unconfirmed); the text itself carries no licence
  citation: "Bañón and others (2020), ParaCrawl: Web-Scale Acquisition of Parallel Corpora"
  order: english-first
  lacks: [ar, eu, hi, ja, th, tr, ur, vi]
  example: {languages: [en, ro]}
  template:
    url: https://s3.amazonaws.com/web-language-models/paracrawl/release7.1/en-{other}.txt.gz
    format: tsv
    columns: [0, 1]
  cases:  # sizes are those of OPUS's copies of the same release
    en-bg: {size: 730MB}
    en-de: {size: 8.6GB}
    en-el: {size: 1.1GB}
    en-es: {size: 8.4GB}
    en-fr: {size: 11.8GB}
    en-ro: {size: 620MB}
    en-ne: &bonus {url: "https://s3.amazonaws.com/web-language-models/paracrawl/bonus/en-{other}.txt.gz"}
    en-ru: {<<: *bonus, size: 650MB}
    en-si: *bonus
    en-sw: *bonus
    en-zh: {url: "https://s3.amazonaws.com/web-language-models/paracrawl/bonus/en-zh-v1.txt.gz"}

unpc:
  kind: bitext
  title: The United Nations Parallel Corpus 1.0, from OPUS
  licence: Free to use, with credit to the United Nations
  citation: Ziemski, Junczys-Dowmunt and Pouliquen (2016), The United Nations Parallel Corpus v1.0
  order: alphabetical
  covers: [ar-en, ar-es, ar-fr, ar-ru, ar-zh, en-es, en-fr, en-ru, en-zh, es-fr, es-ru, es-zh, fr-ru, fr-zh, ru-zh]
  template:
    url: https://object.pouta.csc.fi/OPUS-UNPC/v1.0/moses/{first}-{second}.txt.zip
    member: *moses

ccaligned:
  kind: bitext
  title: CCAligned 1 web bitext, from OPUS
  licence: Not stated
  citation: "El-Kishky, Chaudhary, Guzmán and Koehn (2020), CCAligned: A Massive Collection of Cross-Lingual Web-Document Pairs"
  order: alphabetical
  codes: {zh: zh_CN}
  lacks: [eu]
  example: {languages: [en, ne]}
  template:
    url: https://object.pouta.csc.fi/OPUS-CCAligned/v1/moses/{first}-{second}.txt.zip
    member: *moses

opensubtitles:
  kind: bitext
  title: OpenSubtitles 2018, from OPUS
  licence: Not stated; link to opensubtitles.org
  citation: "Lison and Tiedemann (2016), OpenSubtitles2016: Extracting Large Parallel Corpora from Movie and TV Subtitles"
  order: alphabetical
  codes: {zh: zh_cn}
  lacks: [ne, sw]
  example: {languages: [en, vi]}
  template:
    url: https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/moses/{first}-{second}.txt.zip
    member: *moses

jparacrawl:
  kind: bitext
  title: JParaCrawl English-Japanese web bitext (version 2.0 or 3.0)
  licence: NTT's terms; commercial use needs their consent
  citation: "Morishita, Suzuki and Nagata (2020), JParaCrawl: A Large Scale Web-Based English-Japanese Parallel Corpus"
  options: {version: "2.0"}
  order: english-first
  covers: [en-ja]
  template:
    url: http://www.kecl.ntt.co.jp/icl/lirg/jparacrawl/release/{version}/bitext/en-ja.tar.gz
    member: en-ja/en-ja.bicleaner05.txt
    columns: [-2, -1]

iitb:
  kind: bitext
  title: The IIT Bombay English-Hindi corpus, training set
  licence: CC BY-NC 4.0
  citation: Kunchukuttan, Mehta and Bhattacharyya (2018), The IIT Bombay English-Hindi Parallel Corpus
  order: english-first
  covers: [en-hi]
  template:
    url: https://huggingface.co/datasets/cfilt/iitb-english-hindi/resolve/321516f50bdcc1214fa75164c545478976ed84bd/data/train-00000-of-00001.parquet
    field: [translation.en, translation.hi]
