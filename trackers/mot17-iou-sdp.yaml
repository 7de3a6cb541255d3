# The IOU tracker's authors' best setting for SDP on MOT17 train.
tracker: iou
params: {sigma_l: 0.4, sigma_h: 0.5, sigma_iou: 0.2, t_min: 2}
published:
  name: authors
  detector: SDP
  source: the authors' exhaustive search on MOT17 train
  metrics: {MOTA: 62.7, FP: 2509, IDSW: 2058}
