# Table 3 of Bochinski et al. (2018): best by overall MOTA.
tracker: viou
params: {nms_t: 0.6, sigma_l: 0.9, sigma_h: 0.98, sigma_iou: 0.1, t_min: 23, ttl: 8, visual: medianflow}
published:
  name: authors
  objective: overall
  source: Table 3, on the VisDrone validation set
  metrics: {IDF1: 45.7, IDP: 75.8, IDR: 32.7, MT: 107, ML: 304, IDSW: 70,
            Frag: 387, FP: 5523, FN: 46390, MOTA: 27.6, MOTP: 77.8, Value: 27.6}
