# Table 3 of Bochinski et al. (2018): best by overall MOTA.
tracker: viou
params: {nms_t: 0.6, sigma_l: 0.9, sigma_h: 0.98, sigma_iou: 0.05, t_min: 23, ttl: 8, visual: kcf}
published:
  name: authors
  objective: overall
  source: Table 3, on the VisDrone validation set
  metrics: {IDF1: 45.3, IDP: 75.6, IDR: 32.4, MT: 105, ML: 304, IDSW: 75,
            Frag: 387, FP: 5592, FN: 46532, MOTA: 27.3, MOTP: 77.8, Value: 27.3}
