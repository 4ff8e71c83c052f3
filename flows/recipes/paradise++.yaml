extends: paradise
name: paradise++
description: the PARADISE paper with Table 6's further bitext, each source capped at 2 GB.

sources+:  # Table 6. Its Hindi row, IITB, is already there as a task's training data.
  - {name: unpc-ar, use: unpc, languages: [en, ar], cap: 2GB}
  - {name: paracrawl-bg, use: paracrawl, languages: [en, bg], cap: 2GB}
  - {name: paracrawl-de, use: paracrawl, languages: [en, de], cap: 2GB}
  - {name: paracrawl-el, use: paracrawl, languages: [en, el], cap: 2GB}
  - {name: paracrawl-es, use: paracrawl, languages: [en, es], cap: 2GB}
  - {name: paracrawl-fr, use: paracrawl, languages: [en, fr], cap: 2GB}
  - {name: jparacrawl-ja, use: jparacrawl, languages: [en, ja], cap: 2GB}
  - {name: ccaligned-ne, use: ccaligned, languages: [en, ne], cap: 2GB}
  - {name: paracrawl-ro, use: paracrawl, languages: [en, ro], cap: 2GB}
  - {name: paracrawl-ru, use: paracrawl, languages: [en, ru], cap: 2GB}
  - {name: ccaligned-si, use: ccaligned, languages: [en, si], cap: 2GB}
  - {name: opensubtitles-th, use: opensubtitles, languages: [en, th], cap: 2GB}
  - {name: opensubtitles-tr, use: opensubtitles, languages: [en, tr], cap: 2GB}
  - {name: ccaligned-ur, use: ccaligned, languages: [en, ur], cap: 2GB}
  - {name: opensubtitles-vi, use: opensubtitles, languages: [en, vi], cap: 2GB}
  - {name: unpc-zh, use: unpc, languages: [en, zh], cap: 2GB}
  - {name: opus-eu, use: opensubtitles, languages: [en, eu], cap: 0.1GB,
     note: "The paper says only OPUS. This corpus is a stand-in of about the same size."}
  - {name: opus-sw, use: ccaligned, languages: [en, sw], cap: 0.2GB,
     note: "The paper says only OPUS. This corpus is a stand-in, capped to the same size."}

variants:  # the `paradise` recipe's data with this one's vocabulary, for Tables 2 and 3 in one run
  paradise-task-bitext: {without: &table6 [unpc-*, paracrawl-*, jparacrawl-*, ccaligned-*, opensubtitles-*, opus-*]}
  no-dictionary-task-bitext: {objectives: [mono, bitext], without: *table6}
