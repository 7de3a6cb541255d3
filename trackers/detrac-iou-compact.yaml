# Table 1 of Bochinski et al. (2018), for CompACT.
tracker: iou
params: {sigma_h: 0.2, sigma_iou: 0.4, t_min: 2}
published:
  name: authors
  detector: CompACT
  source: the authors' repository, on all 60 train sequences
  metrics: {PR-MOTA: 23.46, PR-MOTP: 42.96, PR-IDSW: 2021.84, PR-Frag: 2302.83}
