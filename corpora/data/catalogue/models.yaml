lid.176.ftz:
  kind: model
  title: fastText language identification, 176 languages, compressed
  licence: CC BY-SA 3.0
  citation: Joulin, Grave, Bojanowski and Mikolov (2017), Bag of Tricks for Efficient Text Classification
  template:
    url: https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz

lid.176.bin:
  kind: model
  title: fastText language identification, 176 languages
  licence: CC BY-SA 3.0
  citation: Joulin, Grave, Bojanowski and Mikolov (2017), Bag of Tricks for Efficient Text Classification
  template:
    url: https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin

nllb-lid:
  kind: model
  title: NLLB language identification, 218 languages, 1.2 GB
  licence: CC BY-NC 4.0
  citation: NLLB Team (2022), No Language Left Behind
  template:
    url: https://dl.fbaipublicfiles.com/nllb/lid/lid218e.bin

glotlid:
  kind: model
  title: GlotLID 3 language identification, about 2,000 languages
  licence: Apache 2.0, with notices
  citation: "Kargaran, Imani, Yvon and Schütze (2023), GlotLID: Language Identification for Low-Resource Languages"
  template:
    url: https://huggingface.co/cis-lmu/glotlid/resolve/main/model_v3.bin
