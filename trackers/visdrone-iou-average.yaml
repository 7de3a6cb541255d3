# Table 3 of Bochinski et al. (2018): best by average MOTA.
tracker: iou
params: {nms_t: 0.6, sigma_l: 0.5, sigma_h: 0.95, sigma_iou: 0.05, t_min: 15, association: hungarian}
published:
  name: authors
  objective: average
  source: Table 3, on the VisDrone validation set
  metrics: {IDF1: 41.2, IDP: 65.0, IDR: 30.2, MT: 102, ML: 288, IDSW: 177,
            Frag: 488, FP: 7329, FN: 45768, MOTA: 25.9, MOTP: 77.6, Value: 31.3}
