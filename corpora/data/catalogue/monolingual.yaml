wikipedia:
  kind: mono
  title: Wikipedia articles as plain text (Wikimedia's Parquet release)
  licence: CC BY-SA 3.0 and GFDL
  citation: Wikimedia Foundation, Wikimedia Downloads
  options: {date: "20231101", revision: b04c8d1ceb2f5cd4588862100d08de323dccfbaa}
  example: {languages: [eu]}
  template:
    url: https://huggingface.co/datasets/wikimedia/wikipedia/resolve/{revision}/{date}.{code}/train-*.parquet

wikipedia-dump:
  kind: mono
  title: Wikipedia's XML dump of a chosen date (only about the last seven stay online)
  licence: CC BY-SA 4.0 and GFDL
  citation: Wikimedia Foundation, Wikimedia Downloads
  options: {date: null}
  example: {languages: [eu], date: "20261201"}
  releases:
    option: date
    url: https://dumps.wikimedia.org/{code}wiki/latest/{code}wiki-latest-md5sums.txt
    pattern: wiki-(\d+)-pages-articles-multistream
  template:
    url: https://dumps.wikimedia.org/{code}wiki/{date}/{code}wiki-{date}-pages-articles-multistream*.xml*.bz2
    index: https://dumps.wikimedia.org/{code}wiki/{date}/dumpstatus.json
    format: mediawiki

oscar-2019:
  kind: mono
  title: OSCAR 2019, unshuffled (edition deduplicated or original)
  licence: CC0 packaging; the text itself carries no licence
  citation: Ortiz Suárez, Romary and Sagot (2020), A Monolingual Approach to Contextualized Word Embeddings for Mid-Resource Languages
  options: {edition: deduplicated}
  example: {languages: [eu]}
  template:
    url: https://s3.amazonaws.com/datasets.huggingface.co/oscar/1.0/unshuffled/{edition}/{code}/{code}*.txt.gz
    index: https://s3.amazonaws.com/datasets.huggingface.co/oscar/1.0/unshuffled/{edition}/{code}/{code}_sha256.txt
    documents: blank-line
    note: It was open to all in 2022, and may no longer be.
  cases:  # of the deduplicated edition
    ar: {size: 9.7GB}
    bg: {size: 3.8GB}
    eu: {size: 130MB}
    hi: {size: 2GB}
    th: {size: 3.5GB}
    tr: {size: 10.4GB}
    ur: {size: 480MB}
    vi: {size: 10.7GB}

oscar-2201:
  kind: mono
  title: OSCAR 22.01 (gated)
  licence: CC0 packaging; the text itself carries no licence
  citation: &oscar2 Abadji, Ortiz Suárez, Romary and Sagot (2022), Towards a Cleaner Document-Oriented Multilingual Crawled Corpus
  options: {revision: main}
  example: {languages: [eu]}
  template:
    url: https://huggingface.co/datasets/oscar-corpus/OSCAR-2201/resolve/{revision}/compressed/{code}_meta/*.jsonl.gz
    field: content
    annotation_field: metadata.annotation
    url_field: warc_headers.warc-target-uri
    note: &gated It is gated, so accept its terms on Hugging Face and set HF_TOKEN.

oscar-2301:
  kind: mono
  title: OSCAR 23.01 (gated; access was reported suspended in 2026)
  licence: CC0 packaging; the text itself carries no licence
  citation: *oscar2
  options: {revision: main}
  example: {languages: [eu]}
  template:
    url: https://huggingface.co/datasets/oscar-corpus/OSCAR-2301/resolve/{revision}/{code}_meta/*.jsonl.zst
    field: content
    annotation_field: metadata.categories
    url_field: warc_headers.warc-target-uri
    note: *gated

oscar-community:
  kind: mono
  title: Community OSCAR, one Common Crawl snapshot (gated, approved automatically)
  licence: CC0 packaging; the text itself carries no licence
  citation: "Brack and others (2024), Community OSCAR: A Community Effort for Multilingual Web Data"
  options: {snapshot: 2024-22, revision: main, folder_suffix: _meta}
  example: {languages: [eu]}
  template:
    url: https://huggingface.co/datasets/oscar-corpus/community-oscar/resolve/{revision}/data/{snapshot}/{code}{folder_suffix}/*.jsonl.zst
    field: content
    annotation_field: metadata.categories
    url_field: warc_headers.warc-target-uri
    note: *gated

cc100:
  kind: mono
  title: CC100 web documents
  licence: Common Crawl's terms of use
  citation: Conneau and others (2020), Unsupervised Cross-lingual Representation Learning at Scale
  codes: {zh: zh-Hans, zh_Hant: zh-Hant}
  example: {languages: [sw]}
  template:
    url: https://data.statmt.org/cc-100/{code}.txt.xz
    documents: blank-line

news-crawl:
  kind: mono
  title: WMT News Crawl, shuffled sentences (year may hold *)
  licence: Not stated
  citation: Barrault and others (2020), Findings of the 2020 Conference on Machine Translation
  options: {year: "2020"}
  lacks: [eu, ne, si, th, ur, vi]
  example: {languages: [ro]}
  template:
    url: https://data.statmt.org/news-crawl/{code}/news.{year}.{code}.shuffled.deduped.gz

fineweb-2:
  kind: mono
  title: FineWeb-2 web documents (no English)
  licence: ODC-By 1.0
  citation: "Penedo and others (2025), FineWeb2: One Pipeline to Scale Them All"
  options: {revision: af9c13333eb981300149d5ca60a8e9d659b276b9}
  code: "{iso3}_{script}"
  codes: {ar: arb_Arab, ne: npi_Deva, sw: swh_Latn, zh: cmn_Hani, ko: kor_Hang}
  lacks: [en]
  example: {languages: [eu]}
  template:
    url: https://huggingface.co/datasets/HuggingFaceFW/fineweb-2/resolve/{revision}/data/{code}/train/*.parquet
    url_field: url

hplt:
  kind: mono
  title: HPLT 3 web documents (quality is a grade from 5 to 10, or *)
  licence: CC0 packaging; the text itself carries no licence
  citation: "Oepen and others (2025), HPLT 3.0: Very Large-Scale Multilingual Resources for LLM and MT"
  options: {quality: "*"}
  code: "{iso3}_{script}"
  codes: {ar: arb_Arab, ne: npi_Deva, sw: swh_Latn, zh: cmn_Hans, ko: kor_Hang, fa: pes_Arab}
  example: {languages: [eu]}
  template:
    url: https://data.hplt-project.org/three/sorted/{code}/{quality}_*.jsonl.zst
    index: https://data.hplt-project.org/three/sorted/{code}.map
    url_field: u

arabic-billion-words:
  kind: mono
  title: The 1.5-billion-word Arabic corpus, ten newspapers (needs a RAR unpacker)
  licence: Not stated
  citation: Abu El-Khair (2016), 1.5 Billion Words Arabic Corpus
  covers: [ar]
  template:
    url:
      - http://abuelkhair.net/corpus/Alittihad_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Almasryalyoum_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Almustaqbal_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Alqabas_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Echoroukonline_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Ryiadh_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Sabanews_XML_utf_8.rar
      - http://abuelkhair.net/corpus/SaudiYoum_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Techreen_XML_utf_8.rar
      - http://abuelkhair.net/corpus/Youm7_XML_utf_8.rar
    member: "*.xml"
    format: arabic-news

osian:
  kind: mono
  title: OSIAN Arabic news, as the Leipzig Corpora Collection's samples of about 6.8M sentences
  licence: CC BY-NC 4.0
  citation: "Zeroual, Goldhahn, Eckart and Lakhouaja (2019), OSIAN: Open Source International Arabic News Corpus"
  covers: [ar]
  template:
    url:
      - https://downloads.wortschatz-leipzig.de/corpora/ara-de_newscrawl-OSIAN_2018_1M.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-dz_newscrawl-OSIAN_2018_1M.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-international_newscrawl-OSIAN_2018_1M.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-tn_newscrawl-OSIAN_2018_1M.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-com_newscrawl-OSIAN_2018_300K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-eg_newscrawl-OSIAN_2018_300K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-fr_newscrawl-OSIAN_2018_300K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-ir_newscrawl-OSIAN_2018_300K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-ma_newscrawl-OSIAN_2018_300K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-middleeast_newscrawl-OSIAN_2018_300K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-ca_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-iq_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-jo_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-ps_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-ru_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-se_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-sy_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-tr_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-uk_newscrawl-OSIAN_2018_100K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-ae_newscrawl-OSIAN_2018_30K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-au_newscrawl-OSIAN_2018_30K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-qa_newscrawl-OSIAN_2018_30K.tar.gz
      - https://downloads.wortschatz-leipzig.de/corpora/ara-sa_newscrawl-OSIAN_2018_10K.tar.gz
    member: "*-sentences.txt"
    columns: [1]

multi30k-captions:
  kind: mono
  title: One language's side of Multi30k's training set
  licence: Non-commercial research and education
  citation: "Elliott, Frank, Sima'an and Specia (2016), Multi30K: Multilingual English-German Image Descriptions"
  covers: [de, en, fr]
  template:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.{code}.gz
