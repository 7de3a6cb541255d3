# The IOU tracker's authors' setting for R-CNN on UA-DETRAC. It is not in Table 1.
tracker: iou
params: {sigma_h: 0.7, sigma_iou: 0.5, t_min: 2}
published:
  name: authors
  detector: R-CNN
  source: the authors' repository, on all 60 train sequences
  metrics: {PR-MOTA: 25.46, PR-MOTP: 44.39, PR-IDSW: 4842.18, PR-Frag: 4969.57}
