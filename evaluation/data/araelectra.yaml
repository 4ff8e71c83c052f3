# Figures from Antoun, Baly and Hajj, AraELECTRA: Pre-Training Text Discriminators for Arabic Language Understanding,
# Table 1.
systems:
  AraBERTv0.1:
    tydiqa: {em-arabert: 58.31, f1-arabert: 78.91}
    arcd: {em-arabert: 31.62, f1-arabert: 67.45}
  AraBERTv1:
    tydiqa: {em-arabert: 61.11, f1-arabert: 79.36}
    arcd: {em-arabert: 31.7, f1-arabert: 67.81}
  AraBERTv0.2-base:
    tydiqa: {em-arabert: 60.67, f1-arabert: 79.63}
    arcd: {em-arabert: 32.76, f1-arabert: 66.53}
  AraBERTv2-base:
    tydiqa: {em-arabert: 61.67, f1-arabert: 81.66}
    arcd: {em-arabert: 31.34, f1-arabert: 67.23}
  AraBERTv0.2-large:
    tydiqa: {em-arabert: 59.61, f1-arabert: 80.16}
    arcd: {em-arabert: 33.62, f1-arabert: 66.59}
  AraBERTv2-large:
    tydiqa: {em-arabert: 64.49, f1-arabert: 82.51}
    arcd: {em-arabert: 34.19, f1-arabert: 68.12}
  Arabic-BERT-base:
    tydiqa: {em-arabert: 57.00, f1-arabert: 77.53}
    arcd: {em-arabert: 30.48, f1-arabert: 62.24}
  Arabic-BERT-large:
    tydiqa: {em-arabert: 59.17, f1-arabert: 80.86}
    arcd: {em-arabert: 33.33, f1-arabert: 67.28}
  Arabic-ALBERT-base:
    tydiqa: {em-arabert: 56.13, f1-arabert: 77.91}
    arcd: {em-arabert: 30.91, f1-arabert: 61.33}
  Arabic-ALBERT-large:
    tydiqa: {em-arabert: 57.33, f1-arabert: 77.02}
    arcd: {em-arabert: 34.19, f1-arabert: 65.41}
  Arabic-ALBERT-xlarge:
    tydiqa: {em-arabert: 61.02, f1-arabert: 80.56}
    arcd: {em-arabert: 37.75, f1-arabert: 68.03}
  AraELECTRA:
    tydiqa: {em-arabert: 65.91, f1-arabert: 83.65}
    arcd: {em-arabert: 35.33, f1-arabert: 68.57}
