# Table 1 of Bochinski et al. (2018), for CompACT.
tracker: viou
params: {sigma_h: 0.3, sigma_iou: 0.5, t_min: 3, ttl: 12, visual: kcf, association: greedy}
published:
  name: authors
  detector: CompACT
  source: the authors' repository, on all 60 train sequences
  metrics: {PR-MOTA: 25.29, PR-MOTP: 41.58, PR-IDSW: 244.98, PR-Frag: 444.2}
