# The IOU tracker's authors' best setting for FRCNN on MOT17 train.
tracker: iou
params: {sigma_l: 0.0, sigma_h: 0.9, sigma_iou: 0.3, t_min: 3}
published:
  name: authors
  detector: FRCNN
  source: the authors' exhaustive search on MOT17 train
  metrics: {MOTA: 49.7, FP: 1804, IDSW: 857}
