# Table 3 of Bochinski et al. (2018): best by overall MOTA.
tracker: iou
params: {nms_t: 0.6, sigma_l: 0.5, sigma_h: 0.98, sigma_iou: 0.05, t_min: 7, association: hungarian}
published:
  name: authors
  objective: overall
  source: Table 3, on the VisDrone validation set
  metrics: {IDF1: 40.9, IDP: 68.5, IDR: 29.1, MT: 102, ML: 297, IDSW: 177,
            Frag: 435, FP: 5736, FN: 46979, MOTA: 26.4, MOTP: 78.1, Value: 26.4}
