lid.176.ftz:
  kind: model
  title: fastText language identification, 176 languages, compressed
  licence: CC BY-SA 3.0
  citation: Joulin, Grave, Bojanowski and Mikolov (2017), Bag of Tricks for Efficient Text Classification
  knows: &lid176 >-
    af als am an ar arz as ast av az azb ba bar bcl be bg bh bn bo bpy br bs bxr ca cbk ce ceb ckb co cs cv cy da de
    diq dsb dty dv el eml en eo es et eu fa fi fr frr fy ga gd gl gn gom gu gv he hi hif hr hsb ht hu hy ia id ie
    ilo io is it ja jbo jv ka kk km kn ko krc ku kv kw ky la lb lez li lmo lo lrc lt lv mai mg mhr min mk ml mn mr
    mrj ms mt mwl my myv mzn nah nap nds ne new nl nn no oc or os pa pam pfl pl pms pnb ps pt qu rm ro ru rue sa sah
    sc scn sco sd sh si sk sl so sq sr su sv sw ta te tg th tk tl tr tt tyv ug uk ur uz vec vep vi vls vo wa war wuu
    xal xmf yi yo yue zh
  template:
    url: https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz

lid.176.bin:
  kind: model
  title: fastText language identification, 176 languages
  licence: CC BY-SA 3.0
  citation: Joulin, Grave, Bojanowski and Mikolov (2017), Bag of Tricks for Efficient Text Classification
  knows: *lid176
  template:
    url: https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.bin

nllb-lid:
  kind: model
  title: NLLB language identification, 218 languages, 1.2 GB
  licence: CC BY-NC 4.0
  citation: NLLB Team (2022), No Language Left Behind
  # NLLB-200's languages. The model has a few more labels.
  knows: >-
    ace acm acq aeb af ajp ak am apc ar ars ary arz as ast awa ay az azb ba ban be bem bg bho bjn bm bn bo bs bug ca
    ceb cjk ckb crh cs cy da de din dyu dz ee el en eo es et eu fa fi fil fj fo fon fr fur fuv ga gd gl gn gu ha he
    hi hne hr ht hu hy id ig ilo is it ja jv ka kab kac kam kbp kea kg ki kk km kmb kn ko kr ks ku ky lb lg li lij
    lmo ln lo lt ltg lua luo lus lv mag mai mg mi min mk ml mn mni mos mr ms mt my nb ne nl nn nso nus ny oc om or
    pa pag pap pbt pl pt quy rn ro ru rw sa sat sc scn sd sg shn si sk sl sm sn so sq sr ss st su sv sw szl ta taq
    te tg th ti tk tn tpi tr ts tt tum tzm ug uk umb ur uz vec vi war wo xh yi yo yue zh zu
  template:
    url: https://dl.fbaipublicfiles.com/nllb/lid/lid218e.bin

glotlid:
  kind: model
  title: GlotLID 3 language identification, about 2,000 languages
  licence: Apache 2.0, with notices
  citation: "Kargaran, Imani, Yvon and Schütze (2023), GlotLID: Language Identification for Low-Resource Languages"
  template:
    url: https://huggingface.co/cis-lmu/glotlid/resolve/main/model_v3.bin
