lid.176.ftz:
  kind: model
  title: fastText language identification, 176 languages, compressed
  licence: CC BY-SA 3.0
  citation: Joulin, Grave, Bojanowski and Mikolov (2017), Bag of Tricks for Efficient Text Classification
  template:
    url: https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz
