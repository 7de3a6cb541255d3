# Table 3 of Bochinski et al. (2018): IOU and two V-IOU trackers on VisDrone-MOT val, each by two objectives.
name: table3
dataset:
  path: ../datasets/VisDrone2019-MOT-val
  format: visdrone2018  # the toolkit of the paper's day; `visdrone` is today's
trackers:
  - tracker: iou
    label: IOU
    space: &iou
      nms_t: [0.5, 0.6, 0.7]
      sigma_l: [0.3, 0.5, 0.7, 0.9]
      sigma_h: [0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99]
      sigma_iou: [0.05, 0.1, 0.2, 0.3, 0.4]
      t_min: {low: 1, high: 27, step: 2}
      association: hungarian
    references: [../trackers/visdrone-iou-overall.yaml, ../trackers/visdrone-iou-average.yaml]
  - tracker: viou
    label: KCF
    space: {<<: *iou, ttl: [4, 6, 8, 10], visual: kcf}
    references: [../trackers/visdrone-kcf-overall.yaml, ../trackers/visdrone-kcf-average.yaml]
  - tracker: viou
    label: Medianflow
    space: {<<: *iou, ttl: [4, 6, 8, 10], visual: medianflow}
    references: [../trackers/visdrone-medianflow-overall.yaml, ../trackers/visdrone-medianflow-average.yaml]
objectives:
  - {metric: MOTA, name: overall}
  - {metric: MOTA, over: mean, exclude: [uav0000268_05773_v], name: average}
sampler: grid
