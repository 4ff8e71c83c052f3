multi30k:
  kind: translation
  title: Multi30k image captions, tested on the 2016 set
  licence: Non-commercial research and education
  citation: "Elliott, Frank, Sima'an and Specia (2016), Multi30K: Multilingual English-German Image Descriptions"
  order: alphabetical
  covers: [de-en, de-fr, en-fr]
  options: {base: "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"}
  template:
    train: {url: ["{base}/train.{first}.gz", "{base}/train.{second}.gz"]}
    valid: {url: ["{base}/val.{first}.gz", "{base}/val.{second}.gz"]}
    test: {url: ["{base}/test_2016_flickr.{first}.gz", "{base}/test_2016_flickr.{second}.gz"]}

multi30k-captions:
  kind: mono
  title: One language's side of Multi30k's training set
  licence: Non-commercial research and education
  citation: "Elliott, Frank, Sima'an and Specia (2016), Multi30K: Multilingual English-German Image Descriptions"
  covers: [de, en, fr]
  template:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.{code}.gz
