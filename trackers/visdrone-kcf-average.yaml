# Table 3 of Bochinski et al. (2018): best by average MOTA.
tracker: viou
params: {nms_t: 0.6, sigma_l: 0.7, sigma_h: 0.95, sigma_iou: 0.2, t_min: 19, ttl: 4, visual: kcf}
published:
  name: authors
  objective: average
  source: Table 3, on the VisDrone validation set
  metrics: {IDF1: 44.2, IDP: 64.7, IDR: 33.6, MT: 110, ML: 279, IDSW: 136,
            Frag: 597, FP: 9109, FN: 43679, MOTA: 26.3, MOTP: 76.8, Value: 32.3}
