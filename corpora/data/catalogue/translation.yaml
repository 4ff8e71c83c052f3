multi30k:
  kind: translation
  title: Multi30k image captions, tested on the 2016 set
  licence: Non-commercial research and education
  citation: "Elliott, Frank, Sima'an and Specia (2016), Multi30K: Multilingual English-German Image Descriptions"
  order: alphabetical
  covers: [de-en, de-fr, en-fr]
  template:
    train:
      url:
        - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.{first}.gz
        - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.{second}.gz
    valid:
      url:
        - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.{first}.gz
        - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.{second}.gz
    test:
      url:
        - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.{first}.gz
        - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.{second}.gz

iwslt15:
  kind: translation
  title: IWSLT 2015 English-Vietnamese TED talks, tokenised, tested on tst2013
  licence: CC BY-NC-ND 3.0
  citation: Cettolo and others (2015), The IWSLT 2015 Evaluation Campaign
  order: english-first
  covers: [en-vi]
  template:
    train: {url: "https://github.com/stefan-it/nmt-en-vi/raw/master/data/train-en-vi.tgz", member: [train.en, train.vi], unescape: true}
    valid: {url: "https://github.com/stefan-it/nmt-en-vi/raw/master/data/dev-2012-en-vi.tgz", member: [tst2012.en, tst2012.vi], unescape: true}
    test: {url: "https://github.com/stefan-it/nmt-en-vi/raw/master/data/test-2013-en-vi.tgz", member: [tst2013.en, tst2013.vi], unescape: true}

iwslt17:
  kind: translation
  title: IWSLT 2017 TED talks (year is the test set's, 2016 or 2017)
  licence: CC BY-NC-ND 3.0
  citation: Cettolo and others (2017), Overview of the IWSLT 2017 Evaluation Campaign
  options: {year: "2017"}
  order: english-last
  covers: [ar-en, ja-en]
  template:
    train:
      url: &iwslt17 https://huggingface.co/datasets/IWSLT/iwslt2017/resolve/ebd7c60d9800c2a1be010a227e5f0a2363730f7a/data/2017-01-trnted/texts/{other}/en/{other}-en.tgz
      member: ["{other}-en/train.tags.{other}-en.{other}", "{other}-en/train.tags.{other}-en.en"]
    valid:
      url: *iwslt17
      member: ["{other}-en/IWSLT17.TED.dev2010.{other}-en.{other}.xml", "{other}-en/IWSLT17.TED.dev2010.{other}-en.en.xml"]
    test:  # each archive holds only its own source side
      url:
        - https://raw.githubusercontent.com/hlt-mt/WIT3/master/archive/2017-01-ted-test/texts/{other}/en/{other}-en.tgz
        - https://raw.githubusercontent.com/hlt-mt/WIT3/master/archive/2017-01-ted-test/texts/en/{other}/en-{other}.tgz
      member: ["{other}-en/IWSLT17.TED.tst{year}.{other}-en.{other}.xml", "en-{other}/IWSLT17.TED.tst{year}.en-{other}.en.xml"]

wmt13:
  kind: translation
  title: WMT 2013 Spanish-English news
  licence: &wmt Free for research; each corpus has its own terms
  citation: Bojar and others (2013), Findings of the 2013 Workshop on Statistical Machine Translation
  order: english-last
  covers: [es-en]
  template:
    train:
      - &europarl
        url: http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
        member: ["training/europarl-v7.{other}-en.{other}", "training/europarl-v7.{other}-en.en"]
      - &commoncrawl
        url: http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
        member: ["commoncrawl.{other}-en.{other}", "commoncrawl.{other}-en.en"]
      - &un
        url: http://www.statmt.org/wmt13/training-parallel-un.tgz
        member: ["un/undoc.2000.{other}-en.{other}", "un/undoc.2000.{other}-en.en"]
      - url: http://www.statmt.org/wmt13/training-parallel-nc-v8.tgz
        member: ["*news-commentary-v8.es-en.es", "*news-commentary-v8.es-en.en"]
    valid: {url: &dev "http://data.statmt.org/wmt19/translation-task/dev.tgz", member: [dev/newstest2012.es, dev/newstest2012.en]}
    test: {url: *dev, member: [dev/newstest2013.es, dev/newstest2013.en]}

wmt14:
  kind: translation
  title: WMT 2014 French-English news
  licence: *wmt
  citation: Bojar and others (2014), Findings of the 2014 Workshop on Statistical Machine Translation
  order: english-last
  covers: [fr-en]
  template:
    train:
      - *europarl
      - *commoncrawl
      - *un
      - url: http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz
        member: [training/news-commentary-v9.fr-en.fr, training/news-commentary-v9.fr-en.en]
      - url: http://www.statmt.org/wmt10/training-giga-fren.tar
        member: [giga-fren.release2.fixed.fr.gz, giga-fren.release2.fixed.en.gz]
    valid: {url: *dev, member: [dev/newstest2013.fr, dev/newstest2013.en]}
    test: {url: *dev, member: [dev/newstest2014-fren-src.fr.sgm, dev/newstest2014-fren-ref.en.sgm]}

wmt16:
  kind: translation
  title: WMT 2016 Romanian-English news
  licence: *wmt
  citation: Bojar and others (2016), Findings of the 2016 Conference on Machine Translation
  order: english-last
  covers: [ro-en]
  template:
    train:
      - url: http://data.statmt.org/wmt16/translation-task/training-parallel-ep-v8.tgz
        member: [training-parallel-ep-v8/europarl-v8.ro-en.ro, training-parallel-ep-v8/europarl-v8.ro-en.en]
      - &setimes {url: "https://object.pouta.csc.fi/OPUS-SETIMES/v2/moses/en-{other}.txt.zip", member: &moses ["*.{other}", "*.en"]}
    valid: {url: *dev, member: [dev/newsdev2016-roen-src.ro.sgm, dev/newsdev2016-roen-ref.en.sgm]}
    test: {url: *dev, member: [dev/newstest2016-roen-src.ro.sgm, dev/newstest2016-roen-ref.en.sgm]}

wmt17:
  kind: translation
  title: WMT 2017 Turkish-English news
  licence: *wmt
  citation: Bojar and others (2017), Findings of the 2017 Conference on Machine Translation
  order: english-last
  covers: [tr-en]
  template:
    train: *setimes
    valid: {url: *dev, member: [dev/newstest2016-tren-src.tr.sgm, dev/newstest2016-tren-ref.en.sgm]}
    test: {url: *dev, member: [dev/newstest2017-tren-src.tr.sgm, dev/newstest2017-tren-ref.en.sgm]}

flores-v1:
  kind: translation
  title: FLoRes 1 Wikipedia sentences, tested on devtest, with training data from OPUS
  licence: CC BY-SA 4.0; each training corpus has its own terms
  citation: Guzmán and others (2019), The FLoRes Evaluation Datasets for Low-Resource Machine Translation
  order: english-last
  covers: [ne-en, si-en]
  template:
    train:
      - &gnome {url: "https://object.pouta.csc.fi/OPUS-GNOME/v1/moses/en-{other}.txt.zip", member: *moses}
      - &kde {url: "https://object.pouta.csc.fi/OPUS-KDE4/v2/moses/en-{other}.txt.zip", member: *moses}
      - &ubuntu {url: "https://object.pouta.csc.fi/OPUS-Ubuntu/v14.10/moses/en-{other}.txt.zip", member: *moses}
      - {url: "https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/moses/en-si.txt.zip", member: *moses}
    valid:
      url: &flores https://raw.githubusercontent.com/facebookresearch/flores/a6c830c6e1051fb4ac1a44b32358f00463f332bd/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
      member: ["*/wikipedia.dev.{other}-en.{other}", "*/wikipedia.dev.{other}-en.en"]
    test:
      url: *flores
      member: ["*/wikipedia.devtest.{other}-en.{other}", "*/wikipedia.devtest.{other}-en.en"]
  cases:
    ne-en:
      train:
        - *gnome
        - *kde
        - *ubuntu
        - {url: "https://object.pouta.csc.fi/OPUS-GlobalVoices/v2018q4/moses/en-ne.txt.zip", member: *moses}
      note: The original's two Bibles and its Penn Treebank translation have no download, so there are fewer than its 564K pairs.

iitb-wmt14:
  kind: translation
  title: The IIT Bombay English-Hindi corpus, tested on WMT 2014 news
  licence: CC BY-NC 4.0
  citation: Kunchukuttan, Mehta and Bhattacharyya (2018), The IIT Bombay English-Hindi Parallel Corpus
  order: english-first
  covers: [en-hi]
  template:
    train:
      url: https://huggingface.co/datasets/cfilt/iitb-english-hindi/resolve/321516f50bdcc1214fa75164c545478976ed84bd/data/train-00000-of-00001.parquet
      field: &iitb [translation.en, translation.hi]
    valid:
      url: https://huggingface.co/datasets/cfilt/iitb-english-hindi/resolve/321516f50bdcc1214fa75164c545478976ed84bd/data/validation-00000-of-00001.parquet
      field: *iitb
    test:
      url: https://huggingface.co/datasets/cfilt/iitb-english-hindi/resolve/321516f50bdcc1214fa75164c545478976ed84bd/data/test-00000-of-00001.parquet
      field: *iitb

flores-200:
  kind: translation
  title: FLORES-200, any pair of its 200 languages, with no training data
  licence: CC BY-SA 4.0
  citation: NLLB Team (2022), No Language Left Behind
  code: "{iso3}_{script}"
  codes: {ar: arb_Arab, ne: npi_Deva, sw: swh_Latn, ko: kor_Hang, fa: pes_Arab, ms: zsm_Latn, "no": nob_Latn, lv: lvs_Latn}
  example: {languages: [eu, en]}
  template:
    valid:
      url: &flores200 https://dl.fbaipublicfiles.com/nllb/flores200_dataset.tar.gz
      member: ["flores200_dataset/dev/{first}.dev", "flores200_dataset/dev/{second}.dev"]
    test:
      url: *flores200
      member: ["flores200_dataset/devtest/{first}.devtest", "flores200_dataset/devtest/{second}.devtest"]

ntrex:
  kind: translation
  title: NTREX-128 news, any pair of its 128 languages, a test set only
  licence: CC BY-SA 4.0
  citation: "Federmann, Kocmi and Xin (2022), NTREX-128: News Test References for MT Evaluation of 128 Languages"
  options: {revision: c9f006f2c132c932b83ccd7aaa6a35930dd9c370}
  code: ref.{iso3}
  codes: {en: src.eng, ar: ref.arb, zh: ref.zho-CN, zh_Hant: ref.zho-TW}
  example: {languages: [eu, en]}
  template:
    test:
      url:
        - https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/{revision}/NTREX-128/newstest2019-{first}.txt
        - https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/{revision}/NTREX-128/newstest2019-{second}.txt
