# Table 1 of Bochinski et al. (2018), for Mask R-CNN, whose files are named frcnn.
tracker: viou
params: {sigma_h: 0.98, sigma_iou: 0.6, t_min: 13, ttl: 6, visual: kcf, association: greedy}
published:
  name: authors
  detector: frcnn
  source: the authors' repository, on all 60 train sequences
  metrics: {PR-MOTA: 34.02, PR-MOTP: 46.87, PR-IDSW: 448.16, PR-Frag: 293.69}
