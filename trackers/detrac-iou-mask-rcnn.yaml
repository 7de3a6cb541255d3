# Table 1 of Bochinski et al. (2018), for Mask R-CNN, whose files are named frcnn.
tracker: iou
params: {sigma_h: 0.95, sigma_iou: 0.6, t_min: 7}
published:
  name: authors
  detector: frcnn
  source: the authors' repository, on all 60 train sequences
  metrics: {PR-MOTA: 34.36, PR-MOTP: 45.43, PR-IDSW: 1021.94, PR-Frag: 929.53}
