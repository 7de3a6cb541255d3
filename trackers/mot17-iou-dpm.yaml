# The IOU tracker's authors' best setting for DPM on MOT17 train.
tracker: iou
params: {sigma_l: -0.5, sigma_h: 0.5, sigma_iou: 0.4, t_min: 4}
published:
  name: authors
  detector: DPM
  source: the authors' exhaustive search on MOT17 train
  metrics: {MOTA: 30.3, FP: 5420, IDSW: 719}
