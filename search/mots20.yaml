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
      centring: [0.5, 1.0]
      lambda_s: [0.25, 0.5, 1.0]
      th_match: [0.3, 0.4, 0.5]
      th_link: [0.3, 0.4, 0.5, 0.6]
      padding: [0.0, 0.2]
      spread: [0.5, 1.0]
      max_gap: [15, 30]
      t_min: [1, 2, 3, 5]
objectives: [sMOTSA, IDF1]
sampler: grid
