# The IOU tracker on MOT17 train: 10,000 points for each of DPM, FRCNN and SDP.
name: mot17
dataset:
  path: ../datasets/MOT17/train
trackers:
  - tracker: iou
    label: IOU
    space:
      sigma_l: [-0.5, -0.25, 0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
      sigma_h: {low: 0.1, high: 1.0, step: 0.1}
      sigma_iou: {low: 0.05, high: 0.5, step: 0.05}
      t_min: {low: 1, high: 10, step: 1}
    references:
      - ../trackers/mot17-iou-dpm.yaml
      - ../trackers/mot17-iou-frcnn.yaml
      - ../trackers/mot17-iou-sdp.yaml
objectives: [MOTA]
sampler: grid
