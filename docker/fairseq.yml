# fairseq's own environment, which `paradise install fairseq` creates. It gets torch's CUDA build where there is a driver.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.10
  - fairseq=0.12.3
  - numba
  - pyarrow
  - sentencepiece
