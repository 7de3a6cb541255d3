# The tracker of Yuan et al. (2020) on MOTS20 train. It outputs only given masks; t_min above 1 deletes short tracks.
# The thresholds reach below the paper's, since other detectors' scores run lower.
name: mots20
dataset:
  path: ../datasets/MOTS20/train
  format: mots
trackers:
  - tracker: tpm
    label: TPM
    space:
      th_l: [0.0, 0.3]
      th_h: [0.0, 0.45]
      th_init: [0.0, 0.4]
      th_tracklet: [0.0, 0.4]
      lambda_s: [0.25, 0.5]
      th_match: [0.35, 0.5]
      margin: [0.0, 0.2]
      th_link: [0.45, 0.55, 0.65]
      max_gap: [15, 30]
      th_reid: [0.65, 0.75, 0.85]
      t_min: [1, 2, 3, 5]
objectives: [sMOTSA, IDF1]
sampler: grid
