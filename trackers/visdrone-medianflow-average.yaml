# Table 3 of Bochinski et al. (2018): best by average MOTA.
tracker: viou
params: {nms_t: 0.5, sigma_l: 0.7, sigma_h: 0.98, sigma_iou: 0.2, t_min: 19, ttl: 10, visual: medianflow}
published:
  name: authors
  objective: average
  source: Table 3, on the VisDrone validation set
  metrics: {IDF1: 46.5, IDP: 69.7, IDR: 34.9, MT: 117, ML: 291, IDSW: 78,
            Frag: 524, FP: 8261, FN: 44233, MOTA: 26.8, MOTP: 77.1, Value: 32.7}
