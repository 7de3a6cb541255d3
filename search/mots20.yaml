# The tracker of Yuan et al. (2020) on MOTS20 train, in the tracking-only mode: it outputs only the given masks.
# The thresholds reach below the paper's, since other detectors' scores run lower.
name: mots20
dataset:
  path: ../datasets/MOTS20/train
  format: mots
trackers:
  - tracker: tpm
    label: TPM
    space:
      tracking_only: true
      th_l: [0.0, 0.3]
      th_h: [0.0, 0.45]
      th_init: [0.0, 0.4]
      th_tracklet: [0.0, 0.4, 0.6]
      lambda_s: [0.25, 0.5, 1.0]
      th_match: [0.4, 0.5, 0.6, 0.7]
      th_link: [0.4, 0.5, 0.6, 0.7]
      max_gap: [10, 30, 60]
objectives: [sMOTSA, IDF1]
sampler: grid
