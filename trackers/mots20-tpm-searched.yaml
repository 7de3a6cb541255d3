# The winner of search/mots20.yaml by sMOTSA on MOTS20-05 alone, from TrackR-CNN's masks. It is in-sample.
tracker: tpm
params: {th_l: 0.0, th_h: 0.0, th_init: 0.0, th_tracklet: 0.0, lambda_s: 0.25, th_link: 0.6, t_min: 5}
