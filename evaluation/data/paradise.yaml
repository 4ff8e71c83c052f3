# Figures from Reid and Artetxe, PARADISE: Exploiting Parallel Data for Multilingual Sequence-to-Sequence Pretraining,
# Tables 1-4 and 7-10. Parameters are in millions. An `average` stands where the paper gives no single languages.
tasks: {iwslt15-vi: vi, wmt17-tr: tr, iwslt17-ja: ja, iwslt17-ar: ar, flores-ne: ne, wmt16-ro: ro,
        flores-si: si, iitb-hi: hi, wmt13-es: es, wmt14-fr: fr}
ablation: [tr, ro, si, hi, es]  # Table 2
summary: [en-tr, en-ro, en-si, en-hi, en-es, tr-en, ro-en, si-en, hi-en]  # what Table 4 averages
languages:
  xnli: [en, zh, es, de, ar, ur, ru, bg, el, fr, hi, sw, th, tr, vi]
  paws-x: [de, en, es, fr, zh]
heads:  # Table 7
  xnli: {PARADISE++ encoder-decoder: 74.3, PARADISE++ decoder: 73.8, PARADISE++ encoder: 72.0}
systems:
  Random init.:
    translation: {vi-en: 23.6, en-vi: 24.8, tr-en: 12.2, en-tr: 9.5, ja-en: 10.4, en-ja: 12.3, ar-en: 27.5,
                  en-ar: 16.9, ne-en: 7.6, en-ne: 4.3, ro-en: 34.0, en-ro: 34.3, si-en: 7.2, en-si: 1.2,
                  hi-en: 10.9, en-hi: 14.2, es-en: 32.1, en-es: 31.4, fr-en: 37.0, en-fr: 38.9}
  mBART (same size):
    parameters: 196
    translation: {vi-en: 29.1, en-vi: 31.5, tr-en: 21.3, en-tr: 15.8, ja-en: 15.7, en-ja: 17.3, ar-en: 32.1,
                  en-ar: 19.2, ne-en: 10.3, en-ne: 6.1, ro-en: 34.3, en-ro: 34.9, si-en: 11.0, en-si: 2.7,
                  hi-en: 20.2, en-hi: 19.0, es-en: 29.8, en-es: 30.4, fr-en: 36.0, en-fr: 38.2}
    xnli: {en: 77.5, zh: 68.0, es: 70.7, de: 68.8, ar: 66.7, ur: 62.2, ru: 68.6, bg: 72.1, el: 69.6,
           fr: 70.1, hi: 63.4, sw: 62.6, th: 66.6, tr: 65.0, vi: 69.7}
    paws-x: {average: 85.4}
  PARADISE without dictionary:
    parameters: 196
    translation: {en-tr: 16.8, en-ro: 36.2, en-si: 3.2, en-hi: 20.5, en-es: 32.4, tr-en: 23.2, ro-en: 35.6,
                  si-en: 13.2, hi-en: 22.3, es-en: 31.6}
  PARADISE:
    parameters: 196
    translation: {vi-en: 30.0, en-vi: 32.6, tr-en: 23.5, en-tr: 17.2, ja-en: 17.2, en-ja: 19.2, ar-en: 35.3,
                  en-ar: 21.1, ne-en: 13.7, en-ne: 7.9, ro-en: 35.9, en-ro: 36.5, si-en: 14.0, en-si: 3.7,
                  hi-en: 23.6, en-hi: 20.7, es-en: 32.6, en-es: 32.7, fr-en: 37.8, en-fr: 39.8}
    xnli: {en: 83.4, zh: 73.8, es: 77.6, de: 76.0, ar: 72.4, ur: 65.1, ru: 74.0, bg: 74.4, el: 73.2,
           fr: 77.7, hi: 70.6, sw: 66.2, th: 70.4, tr: 72.1, vi: 75.3}
    paws-x: {average: 89.0}
  PARADISE++ only dictionary:
    parameters: 196
    xnli: {en: 79.6, zh: 70.9, es: 74.9, de: 75.4, ar: 64.4, ur: 66.0, ru: 69.0, bg: 72.2, el: 75.4,
           fr: 73.4, hi: 63.9, sw: 65.1, th: 70.9, tr: 69.0, vi: 72.1}
  PARADISE++ without dictionary:
    parameters: 196
    xnli: {en: 83.3, zh: 72.9, es: 77.2, de: 75.7, ar: 64.4, ur: 66.9, ru: 73.4, bg: 74.8, el: 75.7,
           fr: 77.7, hi: 68.5, sw: 67.4, th: 71.0, tr: 73.3, vi: 75.0}
  PARADISE++:
    parameters: 196
    translation: {en-tr: 19.0, en-ro: 37.3, en-si: 4.2, en-hi: 20.7, en-es: 33.0, tr-en: 24.9, ro-en: 36.8,
                  si-en: 15.1, hi-en: 23.5, es-en: 32.9}
    xnli: {en: 83.0, zh: 74.0, es: 79.0, de: 76.5, ar: 68.5, ur: 66.8, ru: 74.3, bg: 76.0, el: 76.4,
           fr: 77.7, hi: 70.2, sw: 70.5, th: 72.3, tr: 74.2, vi: 75.4}
    paws-x: {de: 89.1, en: 94.3, es: 89.6, fr: 90.6, zh: 82.3}
  mBART-25:
    parameters: 680
    translation: {en-tr: 17.8, en-ro: 37.7, en-si: 3.3, en-hi: 20.8, en-es: 34.0, tr-en: 22.5, ro-en: 37.8,
                  si-en: 13.7, hi-en: 23.5}
    xnli: {en: 87.7, zh: 76.4, es: 81.5, de: 79.8, ar: 75.5, ru: 78.9, fr: 80.6, hi: 73.0, tr: 76.1,
           vi: 77.4}
  mBERT:
    parameters: 179
    xnli: {en: 80.8, zh: 67.8, es: 73.5, de: 70.0, ar: 64.3, ur: 57.2, ru: 67.8, bg: 68.0, el: 65.3,
           fr: 73.4, hi: 58.9, sw: 49.7, th: 54.1, tr: 60.9, vi: 69.3}
    paws-x: {de: 85.7, en: 94.0, es: 87.4, fr: 87.0, zh: 77.0}
  MMTE:
    parameters: 375
    xnli: {en: 79.6, zh: 69.2, es: 71.6, de: 68.2, ar: 64.9, ur: 60.0, ru: 66.2, bg: 70.4, el: 67.3,
           fr: 69.5, hi: 63.5, sw: 61.9, th: 66.2, tr: 63.6, vi: 69.7}
    paws-x: {de: 85.1, en: 93.1, es: 87.2, fr: 86.9, zh: 75.9}
  mT5-small:
    parameters: 300
    xnli: {en: 79.6, zh: 65.8, es: 72.7, de: 69.2, ar: 65.2, ur: 59.9, ru: 70.1, bg: 71.3, el: 68.6,
           fr: 70.7, hi: 62.5, sw: 59.7, th: 66.3, tr: 64.4, vi: 66.3}
    paws-x: {de: 86.2, en: 92.2, es: 86.1, fr: 86.6, zh: 77.9}
  mT6:
    parameters: 300
    xnli: {average: 64.7}
    paws-x: {average: 86.6}
  AMBER:
    parameters: 179
    xnli: {en: 84.7, zh: 71.6, es: 76.9, de: 74.2, ar: 70.2, ur: 61.0, ru: 73.3, bg: 74.3, el: 72.5,
           fr: 76.6, hi: 66.2, sw: 59.9, th: 65.7, tr: 73.2, vi: 73.4}
    paws-x: {de: 89.4, en: 95.6, es: 89.2, fr: 90.7, zh: 80.9}
  XLM-15:
    parameters: 250
    xnli: {en: 84.1, zh: 68.8, es: 77.8, de: 75.7, ar: 70.4, ur: 62.2, ru: 75.0, bg: 75.7, el: 73.3,
           fr: 78.0, hi: 67.3, sw: 67.5, th: 70.5, tr: 70.0, vi: 73.0}
    paws-x: {de: 88.5, en: 94.7, es: 89.3, fr: 89.6, zh: 78.1}
  XLM-R-base:
    parameters: 270
    xnli: {en: 83.9, zh: 73.6, es: 78.3, de: 75.2, ar: 71.9, ur: 65.4, ru: 75.1, bg: 76.7, el: 75.4,
           fr: 77.4, hi: 69.1, sw: 62.2, th: 72.0, tr: 70.9, vi: 74.0}
    paws-x: {de: 87.0, en: 94.2, es: 88.6, fr: 88.7, zh: 78.5}
