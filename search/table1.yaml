# Table 1 of Bochinski et al. (2018): IOU and V-IOU for each detector on UA-DETRAC train.
# The protocol sweeps sigma_l, so it is not searched. V-IOU needs the frames.
name: table1
dataset:
  path: ../datasets/UA-DETRAC
  format: detrac
trackers:
  - tracker: iou
    label: IOU
    space:
      sigma_h: &sigma_h [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98]
      sigma_iou: {low: 0.1, high: 0.8, step: 0.1}
      t_min: &t_min {low: 1, high: 20, step: 1}
      association: greedy
    references:
      - ../trackers/detrac-iou-compact.yaml
      - ../trackers/detrac-iou-mask-rcnn.yaml
      - ../trackers/detrac-iou-rcnn.yaml
  - tracker: viou
    label: V-IOU
    space:
      sigma_h: *sigma_h
      sigma_iou: {low: 0.3, high: 0.7, step: 0.1}
      t_min: *t_min
      ttl: {low: 2, high: 14, step: 2}
      association: greedy
      visual: kcf
    references:
      - ../trackers/detrac-viou-compact.yaml
      - ../trackers/detrac-viou-mask-rcnn.yaml
objectives: [PR-MOTA]
sampler: grid
