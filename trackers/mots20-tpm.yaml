# The constants of Yuan et al. (2020), without joins on looks alone. The rest of the parameters are this project's own.
tracker: tpm
params: {th_l: 0.3, th_h: 0.45, lambda_s: 0.5, th_init: 0.4, th_tracklet: 0.4, end_frames: 3, th_reid: off}
